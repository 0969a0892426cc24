from slurmwright._cli import main

raise SystemExit(main())
