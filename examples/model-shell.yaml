# A resident command in shell. It makes a table of primes once, and each task counts those up to its item.
apiVersion: millrace.dev/v1alpha1
kind: Job
metadata: {name: model-shell}
spec:
  image: debian:stable-slim
  steps:
  - name: primes
    items: ["10", "100", "1000", "10000"]
    resident: true
    parallelism: 2
    collect: true
    script: |
      seq 2 10000 | factor | awk 'NF == 2 { print $2 }' >"$TMPDIR/primes"

      # The paths hold nothing that JSON escapes. An item can, so it is read from the input.
      path() { sed -E "s/.*\"$1\":\"([^\"]*)\".*/\1/" <<<"$task"; }
      while read -r task; do
        limit=$(cat "$(path input)")
        if [[ $limit =~ ^[1-9][0-9]{0,4}$ ]] && ((limit <= 10000)); then
          awk -v limit="$limit" '$1 <= limit { n++ } END { print limit "\t" n + 0 }' "$TMPDIR/primes" >"$(path output)"
          echo ok >&3
        else
          echo "bad not a number from 1 to 10000" >&3
        fi
      done
