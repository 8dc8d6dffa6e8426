# Two cameras and three watches. The two on the front camera share one pass of the model.
/**/vlm:
  ros__parameters:
    cameras: [front, rear]
    camera:
      front:
        topic: front/image_raw
      rear:
        topic: rear/image_raw/compressed
        rotate: 180  # It is mounted upside down.
    watches: [person, door, follower]
    watch:
      person:
        question: Is there a person?
        period: 2.0
      door:
        question: Is there an open door?
        period: 2.0
        on_above: 0.8
      follower:
        question: Is there a person?
        camera: rear
        period: 5.0
