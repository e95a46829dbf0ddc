from tests.catalog.conftest import apply, catalog
from tests.editor.conftest import studio
from tests.sagas.conftest import office

__all__ = ["apply", "catalog", "office", "studio"]
