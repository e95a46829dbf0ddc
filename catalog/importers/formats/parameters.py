"""One HTTP operation's parameters and body, as one object of arguments and the request that sends each to its place."""

from typing import Any

from catalog.importers.formats.dialects import Translator
from catalog.importers.formats.references import References
from catalog.importers.guesses import ownership, withheld
from catalog.importers.sources import Document, Operation, Unsupported, as_list, as_map, as_text
from catalog.spec.positions import without
from catalog.spec.shapes import JSON_TYPE, PLACEHOLDER, is_reserved

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
STYLES = {"spaceDelimited": "space", "pipeDelimited": "pipe", "deepObject": "brackets"}
COLLECTIONS = {"csv": "comma", "ssv": "space", "pipes": "pipe", "multi": "", "brackets": "brackets"}
# With any of these, a body's fields can't be told apart from the parameters beside them.
NOT_JUST_FIELDS = {"oneOf", "anyOf", "not", "if", "patternProperties", "propertyNames", "discriminator", "dependencies"}
NOT_JUST_FIELDS |= {"minProperties", "maxProperties", "dependentRequired", "dependentSchemas", "unevaluatedProperties"}


class Call:
    def __init__(
        self, operation: Operation, path: str, references: References, credentials: withheld.Credentials
    ) -> None:
        self._operation, self._references, self._credentials = operation, references, credentials
        self._request: Document = {"method": operation.method, "path": path}
        self._properties: Document = {name: {"type": "string"} for name in PLACEHOLDER.findall(path)}
        self._required = list(self._properties)
        self._is_closed = True  # or an agent could add a parameter that was withheld
        self._body_parameters: list[Document] = []

    def add_parameters(self, *lists: Any) -> None:
        """A later list overrides an earlier one."""
        declared = {}
        for given in (member for members in lists for member in as_list(members, "`parameters`")):
            parameter = self._references.followed(given, "A parameter")
            declared[as_text(parameter.get("in")).lower(), as_text(parameter.get("name"))] = parameter
        for (where, name), parameter in declared.items():
            if where in ("body", "formdata"):
                self._body_parameters.append(parameter | {"in": where, "name": name})
            elif not name or where not in ("path", "query", "header", "cookie"):
                raise Unsupported(f"The parameter {name or 'without a name'} doesn't say properly where it is sent.")
            elif where == "path":
                self._add_to_path(name, parameter)
            elif not self._is_withheld(where, name, parameter):
                self._add_named(where, name, parameter)

    def add_body(self, given: Any, consumes: Any) -> None:
        body = self._references.followed(given, "`requestBody`") or self._swagger_body(consumes)
        content = as_map(body.get("content"), "The body's `content`")
        if not content:
            return
        if self._operation.method in ("GET", "HEAD"):
            self._leave_out(f"a body on a {self._operation.method}", body)
            return
        kind = self._media_type(content)
        media = as_map(content[kind], f"The body of type {kind}")
        schema = self._references.followed(media.get("schema"), "The body's schema")
        fields = self._fields(schema)
        is_form = "encoding" in self._operation.document
        if fields and is_form:
            self._prepare_form(fields, as_map(media.get("encoding"), "`encoding`"))
        if fields and self._operation.method != "DELETE" and not fields["properties"].keys() & self._properties.keys():
            self._properties |= fields["properties"]
            self._required += fields["required"]
            self._is_closed = fields["additionalProperties"] is False
        else:
            name = self._request["body"] = self._free_name("body", "request")
            # A field that the service may give must be in plain sight, not behind a reference.
            is_flat = fields and (is_form or any(map(ownership.is_worth_asking, fields["properties"])))
            self._properties[name] = fields if is_flat else schema
            self._required += [name] if body.get("required") is True else []

    def finish(self, translator: Translator) -> None:
        schema = {"type": "object", "properties": self._properties, "required": self._required}
        whole = translator.whole(schema | ({"additionalProperties": False} if self._is_closed else {}), self._notes)
        if self._operation.method not in ("GET", "HEAD"):
            whole = withheld.without_key_argument(whole, self._operation)
        self._operation.document |= {"request": self._request, "input_schema": whole}

    @property
    def _notes(self) -> list[str]:
        return self._operation.notes

    def _add_to_path(self, name: str, parameter: Document) -> None:
        if name not in PLACEHOLDER.findall(self._request["path"]):
            self._notes.append(f"The path has no place for its parameter {name}, so that is left out.")
            return
        if parameter.get("style") in ("label", "matrix"):
            raise Unsupported(f"The parameter {name} has the style {parameter['style']}, which Lastcall can't send.")
        self._properties[name] = self._schema_of(parameter)
        self._style(name, "comma" if self._type_of(self._properties[name]) == "array" else "")

    def _is_withheld(self, where: str, name: str, parameter: Document) -> bool:
        description = as_text(parameter.get("description"))
        if where == "header" and withheld.is_key(name):
            if self._operation.method not in ("GET", "HEAD"):
                self._operation.document["key"] = {"header": name}
                self._operation.key_terms = description
        elif where == "cookie":
            self._leave_out(f"the cookie {name}", parameter)
        elif not self._credentials.claims(where, name, description, self._operation):
            if where != "header" or not is_reserved(name):
                return False
            if not name.lower().startswith("content-"):  # Lastcall sets those from the body
                self._notes.append(f"No argument may set the header {name}, so it is left out.")
        return True

    def _add_named(self, where: str, name: str, parameter: Document) -> None:
        if where == "query" and withheld.is_tenant(name) and f"{{{name}}}" in self._request["path"]:
            self._request.setdefault("query", {})[name] = name  # or the agent could name a second tenant
            return
        argument = self._free_name(name, where)
        schema = self._properties[argument] = self._schema_of(parameter)
        self._required += [argument] if parameter.get("required") is True else []
        self._request.setdefault(withheld.PARTS[where], {})[name] = argument
        if "content" in parameter:
            self._style(argument, "json")
        elif where == "query":
            self._style(argument, self._style_of(name, parameter, schema))
        elif self._type_of(schema) == "array":
            self._style(argument, "comma")

    def _schema_of(self, parameter: Document) -> Document:
        holder = next(iter(as_map(parameter.get("content"), "A parameter's `content`").values()), parameter)
        # Swagger 2 writes the schema's keywords on the parameter itself.
        schema = as_map(holder, "A parameter's `content`").get("schema", parameter | {"required": None})
        described = {"description": parameter["description"]} if parameter.get("description") else {}
        return self._references.followed(None if schema is True else schema, "A parameter's schema") | described

    def _type_of(self, schema: Any) -> str:
        types = [str(part.get("type", "")).lower() for part in self._references.parts(schema)]
        return next((kind for kind in ("array", "object") if any(kind in said for said in types)), "")

    def _style_of(self, name: str, parameter: Document, schema: Any) -> str:
        kind = self._type_of(schema)
        if "type" in parameter:
            collection = as_text(parameter.get("collectionFormat")) or "csv"
            if kind == "array" and collection not in COLLECTIONS:
                raise Unsupported(f"The parameter {name} is a list in {collection} format, which Lastcall can't send.")
            return COLLECTIONS[collection] if kind == "array" else ""
        style = STYLES.get(as_text(parameter.get("style")), "comma")
        is_exploded = parameter.get("explode", style == "comma") is True
        if kind == "object":
            return "" if style == "brackets" else "flat" if is_exploded else style
        return style if kind == "array" and (style == "brackets" or not is_exploded) else ""

    def _style(self, argument: str, style: str) -> None:
        if style:
            self._request.setdefault("styles", {})[argument] = style

    def _free_name(self, name: str, prefix: str) -> str:
        while name in self._properties:
            name = f"{prefix}_{name}"
        return name

    def _leave_out(self, what: str, declaration: Document) -> None:
        if declaration.get("required") is True:
            raise Unsupported(f"It needs {what}, which Lastcall can't send.")
        self._notes.append(f"It also takes {what}, which Lastcall can't send.")

    def _swagger_body(self, consumes: Any) -> Document:
        """Swagger's `body` and `formData` parameters, as OpenAPI 3 would say them."""
        kinds = [as_text(kind) for kind in as_list(consumes, "`consumes`")]
        for parameter in self._body_parameters:
            if parameter["in"] == "body":
                return parameter | {"content": {kind: {"schema": parameter.get("schema")} for kind in kinds or [JSON]}}
        if not (declared := {parameter["name"]: parameter for parameter in self._body_parameters}):
            return {}
        schema = {
            "properties": {name: self._schema_of(parameter) for name, parameter in declared.items()},
            "required": [name for name, parameter in declared.items() if parameter.get("required") is True],
            "additionalProperties": False,
        }
        kind = "multipart/form-data" if "multipart/form-data" in kinds and FORM not in kinds else FORM
        return {"required": bool(schema["required"]), "content": {kind: {"schema": schema, "encoding": declared}}}

    def _media_type(self, content: Document) -> str:
        kinds = {kind.partition(";")[0].strip().lower(): kind for kind in reversed(content)}
        special = next((kind for kind in content if JSON_TYPE.fullmatch(kind)), None)
        if JSON in kinds:
            chosen = kinds[JSON]
        elif special:
            chosen = self._request["content_type"] = special
        elif FORM in kinds:
            self._operation.document["encoding"] = "form"
            return kinds[FORM]
        elif not (chosen := kinds.get("*/*") or kinds.get("application/*+json", "")):
            raise Unsupported(f"Its body is {', '.join(content)}. Lastcall sends JSON and URL-encoded forms.")
        if self._is_file(as_map(content[chosen], "The body").get("schema")):
            raise Unsupported("Its body is a file. Lastcall sends JSON and URL-encoded forms.")
        return chosen

    def _is_file(self, schema: Any) -> bool:
        parts = self._references.parts(schema)
        return any(part.get("type") == "file" or part.get("format") == "binary" for part in parts)

    def _fields(self, schema: Document) -> Document | None:
        """The body as one flat object, if it is nothing more than that."""
        properties: Document = {}
        required: list[Any] = []
        parts = list(self._references.parts(schema))
        for part in parts:
            others = part.get("additionalProperties")
            if part.keys() & NOT_JUST_FIELDS or (others and others is not True):
                return None
            for name, field in as_map(part.get("properties"), "`properties`").items():
                properties[name] = {"allOf": [properties[name], field]} if name in properties else field
            required += part["required"] if isinstance(part.get("required"), list) else []
        is_open = all(part.get("additionalProperties") is not False for part in parts)
        fields = {"type": "object", "properties": properties, "required": required, "additionalProperties": is_open}
        return fields if properties and self._type_of(schema) != "array" else None

    def _prepare_form(self, fields: Document, encodings: Document) -> None:
        for name, field in list(fields["properties"].items()):
            description = as_text(field.get("description")) if isinstance(field, dict) else ""
            if self._is_file(field):
                self._leave_out(f"the file {name}", {"required": name in fields["required"]})
            elif not self._credentials.covers_field(name, description):
                if name in encodings:
                    encoding = as_map(encodings[name], "`encoding`")
                    is_json = "json" in as_text(encoding.get("contentType"))
                    self._style(name, "json" if is_json else self._style_of(name, encoding, field))
                continue
            fields |= {"required": []} | without(fields, name) | {"additionalProperties": False}
