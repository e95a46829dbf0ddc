from tests.catalog.conftest import apply, catalog
from tests.editor.conftest import studio

__all__ = ["apply", "catalog", "studio"]
