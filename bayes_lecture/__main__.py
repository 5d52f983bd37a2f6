"""`python -m bayes_lecture`."""

from .cli import main

raise SystemExit(main())
