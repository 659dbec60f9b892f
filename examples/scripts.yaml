# Runs a Python script and its module in a stock image.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: scripts}
spec:
  image: python:3-slim
  files:
    shout.py: |
      import sys
      from lib.words import greet
      for line in sys.stdin:
          print(greet(line.strip()).upper())
    lib/words.py: |
      def greet(name):
          return "hello, " + name
  steps:
  - name: shout
    items: [Ada, Grace]
    command: [python3, shout.py]
    collect: true
