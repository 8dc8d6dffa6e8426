from axvlm_ros.cli.main import main

main()
