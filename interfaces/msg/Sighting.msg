std_msgs/Header header                 # the frame's own, untouched
builtin_interfaces/Time seen           # on the node's clock
string camera
string label
float32 score                          # 0 to 1
sensor_msgs/RegionOfInterest roi       # in the pixels that the camera published
float32 bearing                        # radians, left positive; NaN without CameraInfo
float32 distance                       # metres; NaN without depth
geometry_msgs/PointStamped position    # frame_id is empty where it is unknown
geometry_msgs/PoseStamped viewpoint    # the robot's base then, usable as a Nav2 goal; likewise
sensor_msgs/CompressedImage thumbnail  # from recall only
