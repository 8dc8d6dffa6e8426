# Every key of format 1, in checks that pass and in checks that fail. It runs with robot.yaml, on
# the bag of test/released/stored.py and the model of test/ros/colour_server.py.
version: 1
bag: drive.mcap
topic: /front
camera: front
checks:
  - &red {name: expect yes, at: 0, question: "Is it red?", expect: yes}
  - {<<: *red, name: expect true, expect: true}
  - {<<: *red, name: expect no on red, expect: "no"}
  - {<<: *red, name: expect No on blue, at: 3, expect: No}
  - {<<: *red, name: between two frames, at: 1.9}
  - {<<: *red, name: an undecodable frame, at: 2}
  - {<<: *red, name: after the end, at: 60}
  - {<<: *red, name: min_confidence met, min_confidence: 0.8}
  - {<<: *red, name: min_confidence missed, min_confidence: 0.95}
  - {at: 1, question: "Is it named after its question?", expect: yes}

  - {name: a span, from: 0, to: 1.5, every: 0.5, question: "Is it red?", expect: yes}
  - {name: a span includes its end, from: 1, to: 2, question: "Is it red?", expect: yes}
  - {name: every skips a frame, from: 1, every: 2, question: "What?", contains: It is}
  - {name: min_share met, from: 0, min_share: 0.5, question: "Is it red?", expect: yes}
  - {name: min_share missed, to: 3, min_share: 0.6, question: "Is it red?", expect: yes}

  - &colour {name: choices, at: 3, question: "Which?", choices: [red, green, blue], expect: Blue}
  - {<<: *colour, name: another choice, expect: red}
  - {<<: *colour, name: a camera is rotated, at: 0, camera: rear, expect: green}
  - {<<: *colour, name: a topic is rotated like its camera, at: 0, topic: /rear, expect: green}

  - {name: contains, at: 0, contains: [RED, that is]}
  - {name: contains lacks one, at: 0, contains: [red, blue]}
  - {name: not_contains, at: 0, not_contains: blue}
  - {name: not_contains has one, at: 0, not_contains: [blue, red]}
  - {name: matches, at: 0, matches: ['(?i)^it\b', 'all\.$']}
  - {name: matches minds case, at: 0, matches: RED}
  - {name: max_tokens cuts the text, at: 0, max_tokens: 3, contains: red, not_contains: all}
