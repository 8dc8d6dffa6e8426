"""From pixels to points: intrinsics, depth and transforms, without ROS."""
