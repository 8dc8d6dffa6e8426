"""Videos, pictures and folders of pictures, as sources. They need no extra."""
