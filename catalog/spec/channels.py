"""What a tool takes as a file, and what a value in a run's memory must be."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from catalog.spec.values import Count, JsonSchema, Lower, Name, Spec

MAX_ARTIFACT = 5_000_000
FileType = Annotated[Literal["json", "csv", "txt", "pdf", "png", "jpg", "zip", "bin"], Lower]
TEXT_TYPES = {"json", "csv", "txt"}


class ArtifactSpec(Spec):
    types: Annotated[tuple[FileType, ...], Field(min_length=1)]
    max_bytes: Annotated[int, Field(strict=True, ge=1, le=MAX_ARTIFACT)] = MAX_ARTIFACT
    content_schema: JsonSchema | None = None
    sent_as: Annotated[Literal["base64", "text"], Lower] = "base64"

    @model_validator(mode="after")
    def _suits_its_types(self) -> Self:
        if self.content_schema and not set(self.types) <= {"json", "csv"}:
            raise ValueError("Only json and csv files can be held to a `content_schema`.")
        if self.sent_as == "text" and not set(self.types) <= TEXT_TYPES:
            raise ValueError("Only json, csv and txt files can be sent as text.")
        return self

    @property
    def has_secrets(self) -> bool:
        return bool(self.content_schema and self.content_schema.marks)


class ContractSpec(Spec):
    name: Name
    version: Count = 1
    description: str = ""
    value_schema: JsonSchema
