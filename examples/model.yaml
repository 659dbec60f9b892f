# Scores each line of some books. The model is loaded once in each of the two slots, however many tasks there are.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: model}
spec:
  image: python:3-slim
  steps:
  - name: score
    read: {paths: ["pvc://data/books/*.txt"], filesPerTask: 1}
    resident: true
    parallelism: 2
    write: {path: "pvc://data/scores"}
    script: |
      #!/usr/bin/env python3
      import json, sys

      def load():  # Yours may take minutes.
          weights = {"good": 1, "fine": 1, "bad": -1, "poor": -1}
          return lambda lines: (f"{sum(weights.get(word, 0) for word in line.split())}\t{line}" for line in lines)

      model = load()
      with open(3, "w", buffering=1) as done:
          for task in map(json.loads, sys.stdin):
              with open(task["input"]) as lines, open(task["output"], "w") as out:
                  out.writelines(model(lines))
              print("ok", file=done)
