# An Axera AX650 board or card. docs/npu-packages.md has the models, docs/parameters.md the rest.
/**/vlm:
  ros__parameters:
    # For a first test, use AXERA-TECH/SmolVLM-256M-Instruct: the most is known about it.
    model: AXERA-TECH/SmolVLM2-500M-Video-Instruct
    cameras: [front]
    camera:
      front:
        topic: image
    npu:
      provider: auto  # Or board, or card.
      device: 0  # Which card.
      kv_cache: auto  # Or device, or host.
      channel_order: rgb  # bgr if `axvlm doctor --model` finds red and blue swapped.
