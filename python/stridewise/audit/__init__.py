"""Checks the addresses in code that Inductor generated, without running it and without PyTorch.

`audit` reads an output_code.py. `guard` audits each graph as Inductor compiles it.
"""

from .files import audit
from .guarding import AuditWarning, guard
from .report import Finding, Report, Unknown

__all__ = ["AuditWarning", "Finding", "Report", "Unknown", "audit", "guard"]
