# python examples/replay/record_tour.py && axvlm test examples/replay/find.yaml --html report.html
source: tour.mcap
checks:
  - {from: 0, to: 2, find: cat}
  - {at: 4, find: cup}
  - {from: 0, to: 8, find: elephant, expect: no}
