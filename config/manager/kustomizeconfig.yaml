# An overlay's `images` sets the runner's image along with the containers'.
images:
- kind: Deployment
  path: spec/template/metadata/annotations/millrace.dev\/runner-image
