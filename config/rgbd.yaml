# A colour and depth camera, with a RealSense's topics. Finds give points of the map, and the robot
# remembers what it saw. docs/positions.md and docs/recall.md explain both.
/**/vlm:
  ros__parameters:
    cameras: [front]
    camera:
      front:
        topic: camera/camera/color/image_raw
        depth_topic: camera/camera/aligned_depth_to_color/image_raw  # Registered to the colour.
    fixed_frame: map
    base_frame: base_link
    recall:
      path: ~/.ros/axvlm_recall.db  # It keeps pictures, of people too. Empty is off.
