"""The web page of `axvlm console`: a ROS client of the node, with no private door into it."""
