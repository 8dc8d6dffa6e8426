from axvlm_ros.ros.main import main

raise SystemExit(main())
