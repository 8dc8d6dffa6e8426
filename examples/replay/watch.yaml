# python examples/replay/record_tour.py
# axvlm test examples/replay/watch.yaml --params-file examples/replay/robot.yaml --html report.html
source: tour.mcap
latency: 0.5  # Seconds that the robot's model takes.
checks:
  - {name: nothing is known before the first answer, watch: cat, from: 0, to: 0.4, expect: unknown}
  - {name: the cat is seen, watch: cat, from: 0.5, to: 3, expect: yes}
  - {name: and missed within a second, watch: cat, from: 4, to: 8, expect: no}
