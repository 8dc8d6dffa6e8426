string label
sensor_msgs/RegionOfInterest roi  # in the pixels that the camera published
