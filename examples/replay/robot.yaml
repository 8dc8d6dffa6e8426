# The node's parameters, for watch.yaml.
vlm:
  ros__parameters:
    watches: [cat]
    watch:
      cat: {question: "Is this a photo of a cat?", period: 1.0}
