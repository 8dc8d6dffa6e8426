# Every parameter of 0.1.0, away from its default, in each form that a file may give it.
/**:
  ros__parameters:
    use_sim_time: true
    max_frame_age: 3
    history_mb: 8.5
planner:
  ros__parameters:
    timeout: 1.0
/robot/vlm:
  ros__parameters:
    model: ~/models/smolvlm
    autostart: false
    cameras: [front, rear]
    camera:
      front: {topic: /front, reliability: Reliable}
      rear:
        topic: /rear
        rotate: 180
        reliability: best_effort
    default_question: What do you see?
    max_tokens: 12.0
    timeout: 30
    queue_size: 4
    min_confidence: 0.55
    temperature: 0.5
    top_k: 40
    top_p: 0.9
    repetition_penalty: 1.1
    seed: 7
    caption_period: 5.0
    watches: door
    watch.door.question: Is the door open?
    watch.door:
      camera: rear
      period: 0.5
      on_above: 0.8
      off_below: 0.2
    watch_refresh: 20.0
    max_tiles: 2
    tokenizer: tokenizer.json
    cpu: {threads: 1, low_memory: true, resolution: 256}
    npu: {provider: card, device: 1, kv_cache: host, channel_order: bgr}
    server.model: colours
    server.timeout: 45.0
