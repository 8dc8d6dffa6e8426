name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        distribution: [humble, jazzy, kilted]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: ros:${{ matrix.distribution }}-ros-base
      options: --shm-size=1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models
      - name: Install the prerequisites
        run: apt-get update && apt-get install -y --no-install-recommends python3-venv python3-dev g++ make
      - name: Test
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/${{ matrix.distribution }}/setup.bash"
          make test
