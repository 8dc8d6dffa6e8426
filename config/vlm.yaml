# The common parameters, at their defaults. docs/parameters.md lists them all.
/**/vlm:
  ros__parameters:
    model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct
    cameras: [front]
    camera:
      front:
        topic: image
        rotate: 0
        reliability: auto
        depth_topic: ''
    max_frame_age: 2.0
    scene_reuse: 10.0
    default_question: What is in front of me?
    max_tokens: 96
    timeout: 60.0
    min_confidence: 0.6
    caption_period: 0.0
    fixed_frame: map
    base_frame: base_link
