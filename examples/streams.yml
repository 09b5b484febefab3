# yaml-language-server: $schema=../schema.json
# Two sources, each through an adder, merged, and fanned out to two formatters that write out1.txt and out2.txt.
low: seq 1 5
high: seq 101 105

add-ten:
  stdin: low
  run: while read -r n; do echo $((n + 10)); done

add-thousand:
  stdin: high
  run: while read -r n; do echo $((n + 1000)); done

merged:
  stdin: [add-ten, add-thousand]
  run: cat

decimal:
  stdin: merged
  run: xargs printf '%05d\n' > out1.txt

hexadecimal:
  stdin: merged
  run: xargs printf '0x%x\n' > out2.txt
