from catalog.spec.tools import ToolSpec

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def record(**properties):
    return {"type": "object", "required": list(properties), "properties": properties}


def closed(**properties):
    return record(**properties) | {"additionalProperties": False}


def rules(*sources):
    return [{"rule": source} for source in sources]


def spec(**fields):
    return ToolSpec.read({"name": "pay", "service": "shop", "request": {"method": "POST", "path": "/pay"}} | fields)
