# python examples/replay/record_tour.py && axvlm test examples/replay/tour.yaml --html report.html
source: tour.mcap
checks:
  - name: the cat stays in view
    from: 0
    to: 2
    every: 1
    question: Is there a cat?
    expect: yes
    min_confidence: 0.7

  - name: the cat is gone by the coffee break
    at: 4
    question: Is this a photo of a cat?
    expect: no

  - name: the cup is mentioned
    at: 4
    question: What is in front of me?
    contains: [cup]
    not_contains: [kitten]

  - name: the tour ends at an astronaut
    at: 8
    question: Who is this?
    choices: [astronaut, cook, farmer]
    expect: astronaut
