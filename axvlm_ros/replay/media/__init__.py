"""Videos, pictures and folders of pictures, as sources. Only a video needs an extra."""
