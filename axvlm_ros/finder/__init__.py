"""From words to regions of a picture, with an image-text model."""
