import pytest
from stridewise.audit import audit


@pytest.fixture
def audited(tmp_path):
    def audit_text(text, **dims):
        (tmp_path / "output_code.py").write_text(text)
        return audit(tmp_path / "output_code.py", dims=dims)

    return audit_text
