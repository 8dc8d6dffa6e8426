# Written by test/released/record.py from the release's own code. Do not edit.
names:
  axvlm_ros.Answer: class(header=..., status=Status.OK, error='', camera='', question='', text='', finish_reason='', choice='', choices=(), probabilities=(), regions=(), frame_age=0.0, usage=...)
  axvlm_ros.Answer.header: attribute
  axvlm_ros.Answer.status: attribute
  axvlm_ros.Answer.error: attribute
  axvlm_ros.Answer.camera: attribute
  axvlm_ros.Answer.question: attribute
  axvlm_ros.Answer.text: attribute
  axvlm_ros.Answer.finish_reason: attribute
  axvlm_ros.Answer.choice: attribute
  axvlm_ros.Answer.choices: attribute
  axvlm_ros.Answer.probabilities: attribute
  axvlm_ros.Answer.regions: attribute
  axvlm_ros.Answer.frame_age: attribute
  axvlm_ros.Answer.usage: attribute
  axvlm_ros.Answer.decided: classmethod(request, probabilities, usage)
  axvlm_ros.Answer.failed: classmethod(error, question='', camera='')
  axvlm_ros.Answer.ok: attribute
  axvlm_ros.Answer.to_json: method(self)
  axvlm_ros.Answer.from_json: classmethod(fields)
  axvlm_ros.DEFAULT_MODEL: constant 'HuggingFaceTB/SmolVLM2-500M-Video-Instruct'
  axvlm_ros.Status: class
  axvlm_ros.Status.OK: member 0
  axvlm_ros.Status.NOT_READY: member 1
  axvlm_ros.Status.NO_FRAME: member 2
  axvlm_ros.Status.STALE_FRAME: member 3
  axvlm_ros.Status.BAD_FRAME: member 4
  axvlm_ros.Status.BAD_REQUEST: member 5
  axvlm_ros.Status.BUSY: member 6
  axvlm_ros.Status.TIMEOUT: member 7
  axvlm_ros.Status.CANCELED: member 8
  axvlm_ros.Status.MODEL_ERROR: member 9
  axvlm_ros.Turn: class(question, answer)
  axvlm_ros.Turn.question: attribute
  axvlm_ros.Turn.answer: attribute
  axvlm_ros.Vlm: class()
  axvlm_ros.Vlm.facts: attribute
  axvlm_ros.Vlm.ask: method(self, picture, question='What is in front of me?', **settings)
  axvlm_ros.Vlm.stream: method(self, picture, question='What is in front of me?', **settings)
  axvlm_ros.Vlm.choose: method(self, picture, question, choices, **settings)
  axvlm_ros.Vlm.check: method(self, picture, questions)
  axvlm_ros.Vlm.answer: method(self, request, cancel=None, on_piece=None)
  axvlm_ros.Vlm.generate: method(self, request, cancel)
  axvlm_ros.Vlm.decide: method(self, requests, cancel)
  axvlm_ros.Vlm.forget: method(self)
  axvlm_ros.Vlm.close: method(self)
  axvlm_ros.Vlm.__enter__: method
  axvlm_ros.Vlm.__exit__: method
  axvlm_ros.VlmError: class
  axvlm_ros.VlmError.status: attribute
  axvlm_ros.backends.axera.Graph: class(path, session, ports, in_use)
  axvlm_ros.backends.axera.Graph.run: method(self, feed, group=0)
  axvlm_ros.backends.axera.Graph.encode: method(self, feed)
  axvlm_ros.backends.axera.Graph.first_input: attribute
  axvlm_ros.backends.axera.Graph.first_output: attribute
  axvlm_ros.backends.axera.Graph.mismatch: method(self, problem)
  axvlm_ros.backends.axera.Loader: class(job, package, layers, encoders)
  axvlm_ros.backends.axera.Loader.vector_count: method(self, encoder)
  axvlm_ros.backends.axera.Loader.finish: method(self, family)
  axvlm_ros.backends.axera.Npu: class(provider='auto', device=0)
  axvlm_ros.backends.axera.Npu.facts: attribute
  axvlm_ros.backends.axera.Npu.free_memory: attribute
  axvlm_ros.backends.axera.Npu.in_use: method(self)
  axvlm_ros.backends.axera.Npu.open: method(self, path)
  axvlm_ros.backends.axera.Npu.close: method(self)
  axvlm_ros.backends.axera.Package: class(folder)
  axvlm_ros.backends.axera.Package.find: method(self, role, *patterns)
  axvlm_ros.backends.axera.Package.layers: method(self, usual_count)
  axvlm_ros.backends.axera.Package.tokenizer: method(self, job, upstream)
  axvlm_ros.backends.axera.find_files: function(folder, pattern)
  axvlm_ros.backends.axera.read_torch_tensors: function(path)
  axvlm_ros.backends.onnx.cache.converted: function(job, recipe, convert)
  axvlm_ros.backends.onnx.convolution.FeatureMap: class(graph, value, channels, side)
  axvlm_ros.backends.onnx.convolution.FeatureMap.graph: attribute
  axvlm_ros.backends.onnx.convolution.FeatureMap.value: attribute
  axvlm_ros.backends.onnx.convolution.FeatureMap.channels: attribute
  axvlm_ros.backends.onnx.convolution.FeatureMap.side: attribute
  axvlm_ros.backends.onnx.convolution.FeatureMap.convolved: method(self, weights, outputs, size=3)
  axvlm_ros.backends.onnx.convolution.FeatureMap.halved: method(self, weights)
  axvlm_ros.backends.onnx.convolution.FeatureMap.doubled: method(self, weights)
  axvlm_ros.backends.onnx.convolution.FeatureMap.activated: method(self, weights)
  axvlm_ros.backends.onnx.convolution.FeatureMap.residual: method(self, weights, outputs)
  axvlm_ros.backends.onnx.convolution.FeatureMap.attended: method(self, weights)
  axvlm_ros.backends.onnx.convolution.FeatureMap.scaled: method(self, gain, bias)
  axvlm_ros.backends.onnx.convolution.FeatureMap.op: method(self, kind, *inputs, **attributes)
  axvlm_ros.backends.onnx.experts.Experts: class(count, chosen, hidden)
  axvlm_ros.backends.onnx.experts.Experts.count: attribute
  axvlm_ros.backends.onnx.experts.Experts.chosen: attribute
  axvlm_ros.backends.onnx.experts.Experts.hidden: attribute
  axvlm_ros.backends.onnx.experts.Experts.build: method(self, graph, rows, weights, width)
  axvlm_ros.backends.onnx.llama.Llama: class(width, layers, heads, mlp, vocabulary, context, eps, frequencies, qkv_bias=False, out_bias=False, two_way=False, extra_embeddings=0)
  axvlm_ros.backends.onnx.llama.Llama.width: attribute
  axvlm_ros.backends.onnx.llama.Llama.layers: attribute
  axvlm_ros.backends.onnx.llama.Llama.heads: attribute
  axvlm_ros.backends.onnx.llama.Llama.mlp: attribute
  axvlm_ros.backends.onnx.llama.Llama.vocabulary: attribute
  axvlm_ros.backends.onnx.llama.Llama.context: attribute
  axvlm_ros.backends.onnx.llama.Llama.eps: attribute
  axvlm_ros.backends.onnx.llama.Llama.frequencies: attribute
  axvlm_ros.backends.onnx.llama.Llama.qkv_bias: attribute
  axvlm_ros.backends.onnx.llama.Llama.out_bias: attribute
  axvlm_ros.backends.onnx.llama.Llama.two_way: attribute
  axvlm_ros.backends.onnx.llama.Llama.extra_embeddings: attribute
  axvlm_ros.backends.onnx.llama.Llama.from_config: classmethod(config, **fields)
  axvlm_ros.backends.onnx.llama.Llama.write: method(self, folder, body, head)
  axvlm_ros.backends.onnx.llama.Llama.layer: method(self, graph, rows, weights, index)
  axvlm_ros.backends.onnx.llama.Llama.attention: method(self, graph, rows, weights, index)
  axvlm_ros.backends.onnx.llama.Llama.feed_forward: method(self, graph, rows, weights, index)
  axvlm_ros.backends.onnx.llama.Llama.norm: method(self, graph, rows, weights)
  axvlm_ros.backends.onnx.projector.Projector: class(tower, merge, hidden, outputs, channel_major=False)
  axvlm_ros.backends.onnx.projector.Projector.tower: attribute
  axvlm_ros.backends.onnx.projector.Projector.merge: attribute
  axvlm_ros.backends.onnx.projector.Projector.hidden: attribute
  axvlm_ros.backends.onnx.projector.Projector.outputs: attribute
  axvlm_ros.backends.onnx.projector.Projector.channel_major: attribute
  axvlm_ros.backends.onnx.projector.Projector.side: attribute
  axvlm_ros.backends.onnx.projector.Projector.build: method(self, graph, features, weights)
  axvlm_ros.backends.onnx.siglip.Siglip: class(width, layers, heads, mlp, patch, side, eps=1e-06, names=..., exact_layers=0)
  axvlm_ros.backends.onnx.siglip.Siglip.width: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.layers: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.heads: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.mlp: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.patch: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.side: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.eps: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.names: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.exact_layers: attribute
  axvlm_ros.backends.onnx.siglip.Siglip.from_config: classmethod(config)
  axvlm_ros.backends.onnx.siglip.Siglip.position_table: method(self, weights)
  axvlm_ros.backends.onnx.siglip.Siglip.build: method(self, graph, pixels, weights, position_ids=None)
  axvlm_ros.backends.onnx.siglip.Siglip.embed: method(self, graph, pixels, weights)
  axvlm_ros.backends.onnx.siglip.Siglip.encode: method(self, graph, rows, weights)
  axvlm_ros.backends.server.connect: function(url, options, cancel)
  axvlm_ros.backends.server.without_secrets: function(model)
  axvlm_ros.dispatch.Query: class(question='', camera='', yes_no=False, choices=(), json_schema='', locate=False, stamp=0, roi=..., frame_count=0, images=(), conversation='', max_tokens=0, timeout=0.0)
  axvlm_ros.dispatch.Query.question: attribute
  axvlm_ros.dispatch.Query.camera: attribute
  axvlm_ros.dispatch.Query.yes_no: attribute
  axvlm_ros.dispatch.Query.choices: attribute
  axvlm_ros.dispatch.Query.json_schema: attribute
  axvlm_ros.dispatch.Query.locate: attribute
  axvlm_ros.dispatch.Query.stamp: attribute
  axvlm_ros.dispatch.Query.roi: attribute
  axvlm_ros.dispatch.Query.frame_count: attribute
  axvlm_ros.dispatch.Query.images: attribute
  axvlm_ros.dispatch.Query.conversation: attribute
  axvlm_ros.dispatch.Query.max_tokens: attribute
  axvlm_ros.dispatch.Query.timeout: attribute
  axvlm_ros.dispatch.Query.is_decision: attribute
  axvlm_ros.dispatch.Query.is_free_text: attribute
  axvlm_ros.dispatch.Query.asked: method(self, settings)
  axvlm_ros.dispatch.Query.request: method(self, settings, pictures=(), history=())
  axvlm_ros.dispatch.Query.check: method(self, settings)
  axvlm_ros.dispatch.Scene: class(messages, camera='', rotate=0, roi=..., age=0.0)
  axvlm_ros.dispatch.Scene.messages: attribute
  axvlm_ros.dispatch.Scene.camera: attribute
  axvlm_ros.dispatch.Scene.rotate: attribute
  axvlm_ros.dispatch.Scene.roi: attribute
  axvlm_ros.dispatch.Scene.age: attribute
  axvlm_ros.dispatch.Scene.of_picture: classmethod(picture)
  axvlm_ros.dispatch.Scene.header: attribute
  axvlm_ros.dispatch.Scene.pictures: method(self)
  axvlm_ros.dispatch.Scene.to_camera: method(self, box, picture)
  axvlm_ros.dispatch.Settings: class(model='HuggingFaceTB/SmolVLM2-500M-Video-Instruct', autostart=True, cameras=('front',), camera=..., max_frame_age=2.0, history_mb=32.0, default_question='What is in front of me?', max_tokens=96, timeout=60.0, queue_size=16, min_confidence=0.6, temperature=0.0, top_k=0, top_p=1.0, repetition_penalty=1.0, seed=-1, caption_period=0.0, watches=(), watch=..., watch_refresh=10.0, max_tiles=1, tokenizer='', cpu_threads=0, cpu_low_memory=False, cpu_resolution=0, npu_provider='auto', npu_device=0, npu_kv_cache='auto', npu_channel_order='rgb', server_model='', server_timeout=300.0)
  axvlm_ros.dispatch.Settings.model: attribute
  axvlm_ros.dispatch.Settings.autostart: attribute
  axvlm_ros.dispatch.Settings.cameras: attribute
  axvlm_ros.dispatch.Settings.camera: attribute
  axvlm_ros.dispatch.Settings.max_frame_age: attribute
  axvlm_ros.dispatch.Settings.history_mb: attribute
  axvlm_ros.dispatch.Settings.default_question: attribute
  axvlm_ros.dispatch.Settings.max_tokens: attribute
  axvlm_ros.dispatch.Settings.timeout: attribute
  axvlm_ros.dispatch.Settings.queue_size: attribute
  axvlm_ros.dispatch.Settings.min_confidence: attribute
  axvlm_ros.dispatch.Settings.temperature: attribute
  axvlm_ros.dispatch.Settings.top_k: attribute
  axvlm_ros.dispatch.Settings.top_p: attribute
  axvlm_ros.dispatch.Settings.repetition_penalty: attribute
  axvlm_ros.dispatch.Settings.seed: attribute
  axvlm_ros.dispatch.Settings.caption_period: attribute
  axvlm_ros.dispatch.Settings.watches: attribute
  axvlm_ros.dispatch.Settings.watch: attribute
  axvlm_ros.dispatch.Settings.watch_refresh: attribute
  axvlm_ros.dispatch.Settings.max_tiles: attribute
  axvlm_ros.dispatch.Settings.tokenizer: attribute
  axvlm_ros.dispatch.Settings.cpu_threads: attribute
  axvlm_ros.dispatch.Settings.cpu_low_memory: attribute
  axvlm_ros.dispatch.Settings.cpu_resolution: attribute
  axvlm_ros.dispatch.Settings.npu_provider: attribute
  axvlm_ros.dispatch.Settings.npu_device: attribute
  axvlm_ros.dispatch.Settings.npu_kv_cache: attribute
  axvlm_ros.dispatch.Settings.npu_channel_order: attribute
  axvlm_ros.dispatch.Settings.server_model: attribute
  axvlm_ros.dispatch.Settings.server_timeout: attribute
  axvlm_ros.dispatch.Settings.read: classmethod(values)
  axvlm_ros.dispatch.Settings.table: method(self)
  axvlm_ros.dispatch.Settings.changed: method(self, values)
  axvlm_ros.dispatch.Settings.warnings: method(self, names)
  axvlm_ros.dispatch.Settings.camera_name: method(self, asked, asker='The request')
  axvlm_ros.dispatch.Settings.options: attribute
  axvlm_ros.dispatch.Settings.sampling: attribute
  axvlm_ros.dispatch.answer_all: function(vlm, scene, queries, settings, *, cancel=None, history=(), on_piece=None)
  axvlm_ros.dispatch.read_params_file: function(path)
  axvlm_ros.engine.Answer: class(header=..., status=Status.OK, error='', camera='', question='', text='', finish_reason='', choice='', choices=(), probabilities=(), regions=(), frame_age=0.0, usage=...)
  axvlm_ros.engine.Answer.header: attribute
  axvlm_ros.engine.Answer.status: attribute
  axvlm_ros.engine.Answer.error: attribute
  axvlm_ros.engine.Answer.camera: attribute
  axvlm_ros.engine.Answer.question: attribute
  axvlm_ros.engine.Answer.text: attribute
  axvlm_ros.engine.Answer.finish_reason: attribute
  axvlm_ros.engine.Answer.choice: attribute
  axvlm_ros.engine.Answer.choices: attribute
  axvlm_ros.engine.Answer.probabilities: attribute
  axvlm_ros.engine.Answer.regions: attribute
  axvlm_ros.engine.Answer.frame_age: attribute
  axvlm_ros.engine.Answer.usage: attribute
  axvlm_ros.engine.Answer.decided: classmethod(request, probabilities, usage)
  axvlm_ros.engine.Answer.failed: classmethod(error, question='', camera='')
  axvlm_ros.engine.Answer.ok: attribute
  axvlm_ros.engine.Answer.to_json: method(self)
  axvlm_ros.engine.Answer.from_json: classmethod(fields)
  axvlm_ros.engine.Bools: object
  axvlm_ros.engine.Cancel: class()
  axvlm_ros.engine.Cancel.is_set: attribute
  axvlm_ros.engine.Cancel.set: method(self)
  axvlm_ros.engine.Cancel.check: method(self)
  axvlm_ros.engine.Cancel.interrupting: method(self, interrupt)
  axvlm_ros.engine.Chunk: class(start, embeddings, positions, outputs, visible=None, memories=(), sees_memory=None)
  axvlm_ros.engine.Chunk.start: attribute
  axvlm_ros.engine.Chunk.embeddings: attribute
  axvlm_ros.engine.Chunk.positions: attribute
  axvlm_ros.engine.Chunk.outputs: attribute
  axvlm_ros.engine.Chunk.visible: attribute
  axvlm_ros.engine.Chunk.memories: attribute
  axvlm_ros.engine.Chunk.sees_memory: attribute
  axvlm_ros.engine.DEFAULT_QUESTION: constant 'What is in front of me?'
  axvlm_ros.engine.Decoder: class()
  axvlm_ros.engine.Decoder.capacity: attribute
  axvlm_ros.engine.Decoder.embed: method(self, ids)
  axvlm_ros.engine.Decoder.feed: method(self, chunk, cancel)
  axvlm_ros.engine.Decoder.reach: attribute
  axvlm_ros.engine.Decoder.worth_keeping: method(self, cached, total)
  axvlm_ros.engine.Family: class()
  axvlm_ros.engine.Family.name: attribute
  axvlm_ros.engine.Family.tokenizer: attribute
  axvlm_ros.engine.Family.stop_ids: attribute
  axvlm_ros.engine.Family.locates: attribute
  axvlm_ros.engine.Family.hears: attribute
  axvlm_ros.engine.Family.prompt: method(self, request)
  axvlm_ros.engine.Family.regions: method(self, request, ids)
  axvlm_ros.engine.Floats: object
  axvlm_ros.engine.Header: class(stamp=..., frame_id='')
  axvlm_ros.engine.Header.stamp: attribute
  axvlm_ros.engine.Header.frame_id: attribute
  axvlm_ros.engine.Insert: class(source, rows)
  axvlm_ros.engine.Insert.source: attribute
  axvlm_ros.engine.Insert.rows: attribute
  axvlm_ros.engine.Ints: object
  axvlm_ros.engine.JsonTokenizer: class(path, appended=())
  axvlm_ros.engine.JsonTokenizer.markers: attribute
  axvlm_ros.engine.JsonTokenizer.encode: method(self, text)
  axvlm_ros.engine.JsonTokenizer.decode: method(self, ids)
  axvlm_ros.engine.JsonTokenizer.for_grammars: method(self, vocabulary, stop_id)
  axvlm_ros.engine.JsonTokenizer.marker: method(self, name)
  axvlm_ros.engine.JsonTokenizer.join: method(self, parts)
  axvlm_ros.engine.JsonTokenizer.continuation: method(self, text)
  axvlm_ros.engine.LoadJob: class(folder, options=..., cancel=..., resources=...)
  axvlm_ros.engine.LoadJob.folder: attribute
  axvlm_ros.engine.LoadJob.options: attribute
  axvlm_ros.engine.LoadJob.cancel: attribute
  axvlm_ros.engine.LoadJob.resources: attribute
  axvlm_ros.engine.LocalVlm: class(family, decoder, resources, facts)
  axvlm_ros.engine.LocalVlm.facts: attribute
  axvlm_ros.engine.LocalVlm.ask: method(self, picture, question='What is in front of me?', **settings)
  axvlm_ros.engine.LocalVlm.stream: method(self, picture, question='What is in front of me?', **settings)
  axvlm_ros.engine.LocalVlm.choose: method(self, picture, question, choices, **settings)
  axvlm_ros.engine.LocalVlm.check: method(self, picture, questions)
  axvlm_ros.engine.LocalVlm.answer: method(self, request, cancel=None, on_piece=None)
  axvlm_ros.engine.LocalVlm.generate: method(self, request, cancel)
  axvlm_ros.engine.LocalVlm.decide: method(self, requests, cancel)
  axvlm_ros.engine.LocalVlm.forget: method(self)
  axvlm_ros.engine.LocalVlm.close: method(self)
  axvlm_ros.engine.LocalVlm.__enter__: method
  axvlm_ros.engine.LocalVlm.__exit__: method
  axvlm_ros.engine.Memory: class(source, first, end=None)
  axvlm_ros.engine.Memory.source: attribute
  axvlm_ros.engine.Memory.first: attribute
  axvlm_ros.engine.Memory.end: attribute
  axvlm_ros.engine.Options: class(max_tiles=1, tokenizer='', cpu_threads=0, cpu_low_memory=False, cpu_resolution=0, npu_provider='auto', npu_device=0, npu_kv_cache='auto', npu_channel_order='rgb', server_model='', server_timeout=300.0)
  axvlm_ros.engine.Options.max_tiles: attribute
  axvlm_ros.engine.Options.tokenizer: attribute
  axvlm_ros.engine.Options.cpu_threads: attribute
  axvlm_ros.engine.Options.cpu_low_memory: attribute
  axvlm_ros.engine.Options.cpu_resolution: attribute
  axvlm_ros.engine.Options.npu_provider: attribute
  axvlm_ros.engine.Options.npu_device: attribute
  axvlm_ros.engine.Options.npu_kv_cache: attribute
  axvlm_ros.engine.Options.npu_channel_order: attribute
  axvlm_ros.engine.Options.server_model: attribute
  axvlm_ros.engine.Options.server_timeout: attribute
  axvlm_ros.engine.Prompt: class(ids, inserts=(), two_way=(), memories=(), positions=None, stride=(1,), banned=())
  axvlm_ros.engine.Prompt.ids: attribute
  axvlm_ros.engine.Prompt.inserts: attribute
  axvlm_ros.engine.Prompt.two_way: attribute
  axvlm_ros.engine.Prompt.memories: attribute
  axvlm_ros.engine.Prompt.positions: attribute
  axvlm_ros.engine.Prompt.stride: attribute
  axvlm_ros.engine.Prompt.banned: attribute
  axvlm_ros.engine.Region: class(label, roi)
  axvlm_ros.engine.Region.label: attribute
  axvlm_ros.engine.Region.roi: attribute
  axvlm_ros.engine.Request: class(question='What is in front of me?', pictures=(), yes_no=False, choices=(), json_schema='', locate=False, history=(), audio=(), max_tokens=96, min_confidence=0.6, sampling=...)
  axvlm_ros.engine.Request.question: attribute
  axvlm_ros.engine.Request.pictures: attribute
  axvlm_ros.engine.Request.yes_no: attribute
  axvlm_ros.engine.Request.choices: attribute
  axvlm_ros.engine.Request.json_schema: attribute
  axvlm_ros.engine.Request.locate: attribute
  axvlm_ros.engine.Request.history: attribute
  axvlm_ros.engine.Request.audio: attribute
  axvlm_ros.engine.Request.max_tokens: attribute
  axvlm_ros.engine.Request.min_confidence: attribute
  axvlm_ros.engine.Request.sampling: attribute
  axvlm_ros.engine.Request.options: attribute
  axvlm_ros.engine.Request.wording: attribute
  axvlm_ros.engine.Roi: class(x_offset=0, y_offset=0, width=0, height=0)
  axvlm_ros.engine.Roi.x_offset: attribute
  axvlm_ros.engine.Roi.y_offset: attribute
  axvlm_ros.engine.Roi.width: attribute
  axvlm_ros.engine.Roi.height: attribute
  axvlm_ros.engine.Sampling: class(temperature=0.0, top_k=0, top_p=1.0, repetition_penalty=1.0, seed=None)
  axvlm_ros.engine.Sampling.temperature: attribute
  axvlm_ros.engine.Sampling.top_k: attribute
  axvlm_ros.engine.Sampling.top_p: attribute
  axvlm_ros.engine.Sampling.repetition_penalty: attribute
  axvlm_ros.engine.Sampling.seed: attribute
  axvlm_ros.engine.Source: class(key, encode)
  axvlm_ros.engine.Source.key: attribute
  axvlm_ros.engine.Source.encode: attribute
  axvlm_ros.engine.Source.of: classmethod(content, encode, *settings)
  axvlm_ros.engine.Stamp: class(sec=0, nanosec=0)
  axvlm_ros.engine.Stamp.sec: attribute
  axvlm_ros.engine.Stamp.nanosec: attribute
  axvlm_ros.engine.Tokenizer: class()
  axvlm_ros.engine.Tokenizer.markers: attribute
  axvlm_ros.engine.Tokenizer.encode: method(self, text)
  axvlm_ros.engine.Tokenizer.decode: method(self, ids)
  axvlm_ros.engine.Tokenizer.for_grammars: method(self, vocabulary, stop_id)
  axvlm_ros.engine.Tokenizer.marker: method(self, name)
  axvlm_ros.engine.Tokenizer.join: method(self, parts)
  axvlm_ros.engine.Tokenizer.continuation: method(self, text)
  axvlm_ros.engine.Turn: class(question, answer)
  axvlm_ros.engine.Turn.question: attribute
  axvlm_ros.engine.Turn.answer: attribute
  axvlm_ros.engine.Usage: class(prompt_tokens=0, reused_tokens=0, generated_tokens=0, queue_time=0.0, encode_time=0.0, prefill_time=0.0, decode_time=0.0)
  axvlm_ros.engine.Usage.prompt_tokens: attribute
  axvlm_ros.engine.Usage.reused_tokens: attribute
  axvlm_ros.engine.Usage.generated_tokens: attribute
  axvlm_ros.engine.Usage.queue_time: attribute
  axvlm_ros.engine.Usage.encode_time: attribute
  axvlm_ros.engine.Usage.prefill_time: attribute
  axvlm_ros.engine.Usage.decode_time: attribute
  axvlm_ros.engine.Vlm: class()
  axvlm_ros.engine.Vlm.facts: attribute
  axvlm_ros.engine.Vlm.ask: method(self, picture, question='What is in front of me?', **settings)
  axvlm_ros.engine.Vlm.stream: method(self, picture, question='What is in front of me?', **settings)
  axvlm_ros.engine.Vlm.choose: method(self, picture, question, choices, **settings)
  axvlm_ros.engine.Vlm.check: method(self, picture, questions)
  axvlm_ros.engine.Vlm.answer: method(self, request, cancel=None, on_piece=None)
  axvlm_ros.engine.Vlm.generate: method(self, request, cancel)
  axvlm_ros.engine.Vlm.decide: method(self, requests, cancel)
  axvlm_ros.engine.Vlm.forget: method(self)
  axvlm_ros.engine.Vlm.close: method(self)
  axvlm_ros.engine.Vlm.__enter__: method
  axvlm_ros.engine.Vlm.__exit__: method
  axvlm_ros.families.CPU_FAMILIES: object
  axvlm_ros.families.NPU_FAMILIES: object
  axvlm_ros.frames: object
  axvlm_ros.frames.Kind: class
  axvlm_ros.frames.Kind.COLOUR: member 'colour'
  axvlm_ros.frames.Kind.MONO: member 'mono'
  axvlm_ros.frames.Kind.DEPTH: member 'depth'
  axvlm_ros.frames.Kind.UNKNOWN: member 'unknown'
  axvlm_ros.frames.Picture: object
  axvlm_ros.frames.Rgb: object
  axvlm_ros.frames.as_rgb: function(picture)
  axvlm_ros.frames.caveat: function(message)
  axvlm_ros.frames.decode: function(message)
  axvlm_ros.frames.kind_of: function(message)
  axvlm_ros.load: function(model='HuggingFaceTB/SmolVLM2-500M-Video-Instruct', *, cancel=None, **options)
  axvlm_ros.replay.frame_at: function(path, topic, seconds, max_frame_age)
  axvlm_ros.replay.is_bag: function(path)
  axvlm_ros.replay.scene_at: function(path, settings, topic, seconds)
abstract methods:
  axvlm_ros.Vlm:
  - close
  - decide
  - forget
  - generate
  axvlm_ros.engine.Decoder:
  - embed
  - feed
  axvlm_ros.engine.Family:
  - prompt
  axvlm_ros.engine.Tokenizer:
  - decode
  - encode
  - for_grammars
  axvlm_ros.engine.Vlm:
  - close
  - decide
  - forget
  - generate
console scripts:
- axvlm
- vlm_node
- vlm_wait
commands:
  axvlm:
    --version: flag
  axvlm demo:
    argument 1: one value, default None
    --topic: one value, default None
    --model: one value, default None
  axvlm ask:
    argument 1: one value, required
    argument 2: one value, default ''
    --yes-no: flag
    --choice: many values, default None
    --schema: one value, default None
    --locate: flag
    --max-tokens: one value, default None
    --topic: one value, default None
    --at: one value, default None
    --json: flag
    --model: one value, default None
    --params-file: one value, default None
  axvlm replay:
    argument 1: many values, required
    --question: one value, default ''
    --yes-no: flag
    --max-tokens: one value, default None
    --every: one value, default 1.0
    --topic: one value, default None
    --camera: one value, default None
    --jsonl: one value, default None
    --html: one value, default None
    --output-bag: one value, default None
    --scheduler: one value, default None
    --model: one value, default None
    --params-file: one value, default None
  axvlm test:
    argument 1: many values, required
    --junit: one value, default None
    --html: one value, default None
    --live: flag
    --scheduler: one value, default None
    --model: one value, default None
    --params-file: one value, default None
  axvlm play:
    argument 1: many values, required
    --topic: one value, default None
    --loop: flag
    --rate: one value, default 1.0
    --clock: flag
    --hold: one value, default 3.0
    --wait: flag
  axvlm doctor:
    --model: one value, default None
    --params-file: one value, default None
ros types:
  msg/Answer.msg:
  - uint8 OK=0
  - uint8 NOT_READY=1
  - uint8 NO_FRAME=2
  - uint8 STALE_FRAME=3
  - uint8 BAD_FRAME=4
  - uint8 BAD_REQUEST=5
  - uint8 BUSY=6
  - uint8 TIMEOUT=7
  - uint8 CANCELED=8
  - uint8 MODEL_ERROR=9
  - std_msgs/Header header
  - uint8 status
  - string error
  - string camera
  - string question
  - string text
  - string finish_reason
  - string choice
  - string[] choices
  - float32[] probabilities
  - Region[] regions
  - float32 frame_age
  - Usage usage
  msg/Region.msg:
  - string label
  - sensor_msgs/RegionOfInterest roi
  msg/Usage.msg:
  - uint32 prompt_tokens
  - uint32 reused_tokens
  - uint32 generated_tokens
  - float32 queue_time
  - float32 encode_time
  - float32 prefill_time
  - float32 decode_time
  srv/Ask.srv:
  - string question
  - string camera
  - bool yes_no
  - string[] choices
  - string json_schema
  - bool locate
  - builtin_interfaces/Time stamp
  - sensor_msgs/RegionOfInterest roi
  - uint8 frame_count
  - sensor_msgs/Image[] images
  - string conversation
  - uint32 max_tokens
  - float32 timeout
  - '---'
  - Answer answer
  action/AskStream.action:
  - string question
  - string camera
  - bool yes_no
  - string[] choices
  - string json_schema
  - bool locate
  - builtin_interfaces/Time stamp
  - sensor_msgs/RegionOfInterest roi
  - uint8 frame_count
  - sensor_msgs/Image[] images
  - string conversation
  - uint32 max_tokens
  - float32 timeout
  - '---'
  - Answer answer
  - '---'
  - string piece
  - string text
parameters:
  model: str = 'HuggingFaceTB/SmolVLM2-500M-Video-Instruct', set while unconfigured
  autostart: bool = True, set at start
  cameras: tuple = ('front',), set at start
  max_frame_age: float = 2.0, set any time
  history_mb: float = 32.0, set at start
  default_question: str = 'What is in front of me?', set any time
  max_tokens: int = 96, set any time
  timeout: float = 60.0, set any time
  queue_size: int = 16, set any time
  min_confidence: float = 0.6, set any time
  temperature: float = 0.0, set any time
  top_k: int = 0, set any time
  top_p: float = 1.0, set any time
  repetition_penalty: float = 1.0, set any time
  seed: int = -1, set any time
  caption_period: float = 0.0, set any time
  watches: tuple = (), set at start
  watch_refresh: float = 10.0, set any time
  max_tiles: int = 1, set while unconfigured
  tokenizer: str = '', set while unconfigured
  cpu.threads: int = 0, set while unconfigured
  cpu.low_memory: bool = False, set while unconfigured
  cpu.resolution: int = 0, set while unconfigured
  npu.provider: str = 'auto', set while unconfigured
  npu.device: int = 0, set while unconfigured
  npu.kv_cache: str = 'auto', set while unconfigured
  npu.channel_order: str = 'rgb', set while unconfigured
  server.model: str = '', set while unconfigured
  server.timeout: float = 300.0, set while unconfigured
  camera.NAME.topic: str = 'image', set at start
  camera.NAME.rotate: int = 0, set any time
  camera.NAME.reliability: str = 'auto', set any time
  watch.NAME.question: str = '', set any time
  watch.NAME.camera: str = '', set any time
  watch.NAME.period: float = 1.0, set any time
  watch.NAME.on_above: float = 0.7, set any time
  watch.NAME.off_below: float = 0.3, set any time
launch arguments:
  ax650.launch.py:
    params_file: config/ax650.yaml
    model: ''
    topic: ''
    namespace: ''
    use_sim_time: ''
  replay.launch.py:
    model: ''
    topic: ''
    params_file: config/vlm.yaml
    namespace: ''
    use_sim_time: ''
    bag: null
    rate: '1.0'
    loop: 'false'
  vlm.launch.py:
    model: ''
    topic: ''
    params_file: config/vlm.yaml
    namespace: ''
    use_sim_time: ''
spec.yaml:
  expect yes: pass
  expect true: pass
  expect no on red: fail
  expect No on blue: pass
  between two frames: pass
  an undecodable frame: fail
  after the end: fail
  min_confidence met: pass
  min_confidence missed: fail
  Is it named after its question? (at 1 s): pass
  a span: pass
  a span includes its end: fail
  every skips a frame: pass
  min_share met: pass
  min_share missed: fail
  choices: pass
  another choice: fail
  a camera is rotated: pass
  a topic is rotated like its camera: pass
  contains: pass
  contains lacks one: fail
  not_contains: pass
  not_contains has one: fail
  matches: pass
  matches minds case: fail
  max_tokens cuts the text: pass
robot.yaml:
  model: str = '~/models/smolvlm'
  autostart: bool = False
  cameras: tuple = ('front', 'rear')
  max_frame_age: float = 3.0
  history_mb: float = 8.5
  default_question: str = 'What do you see?'
  max_tokens: int = 12
  timeout: float = 30.0
  queue_size: int = 4
  min_confidence: float = 0.55
  temperature: float = 0.5
  top_k: int = 40
  top_p: float = 0.9
  repetition_penalty: float = 1.1
  seed: int = 7
  caption_period: float = 5.0
  watches: tuple = ('door',)
  watch_refresh: float = 20.0
  max_tiles: int = 2
  tokenizer: str = 'tokenizer.json'
  cpu.threads: int = 1
  cpu.low_memory: bool = True
  cpu.resolution: int = 256
  npu.provider: str = 'card'
  npu.device: int = 1
  npu.kv_cache: str = 'host'
  npu.channel_order: str = 'bgr'
  server.model: str = 'colours'
  server.timeout: float = 45.0
  camera.front.topic: str = '/front'
  camera.front.rotate: int = 0
  camera.front.reliability: str = 'reliable'
  camera.rear.topic: str = '/rear'
  camera.rear.rotate: int = 180
  camera.rear.reliability: str = 'best_effort'
  watch.door.question: str = 'Is the door open?'
  watch.door.camera: str = 'rear'
  watch.door.period: float = 0.5
  watch.door.on_above: float = 0.8
  watch.door.off_below: float = 0.2
