"""Parameter files as ROS reads them. Start reading at `parser.parse_params_file`.

The launch files import this outside the venv, so it needs nothing but PyYAML.
"""
