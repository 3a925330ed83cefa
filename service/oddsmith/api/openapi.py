"""What FastAPI cannot infer for OpenAPI: the bodies that routes read for themselves, problems, and keys."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from oddsmith.api import examples
from oddsmith.api.access import scope_needed
from oddsmith.api.fields import option_types
from oddsmith.api.problems import PROBLEM_JSON, speaks_inference_protocol
from oddsmith.operations.schemas import Problem
from oddsmith.schemas import Options
from oddsmith.tables import MEDIA_TYPES, ReadOptions

Json = dict[str, Any]

# A class can have one schema as input and another in an answer, so their names must differ.
INPUT_SUFFIX = "Input"
FILE = {"type": "string", "format": "binary"}

_CELL = {"type": ["number", "string", "boolean", "null"]}
_CELLS = {"type": "array", "items": _CELL}
_JSON_TABLE = {
    "description": "The table: records, columns, or pandas' split form.",
    "anyOf": [
        {"title": "Records", "type": "array", "items": {"type": "object", "additionalProperties": _CELL}},
        {"title": "Columns", "type": "object", "additionalProperties": _CELLS},
        {
            "title": "Split",
            "type": "object",
            "required": ["columns", "data"],
            "properties": {"columns": _CELLS, "data": {"type": "array", "items": _CELLS}},
        },
    ],
}


def input_schema(model: type[BaseModel]) -> Json:
    """The JSON Schema of a request's body. `complete` later moves its `$defs` to the components."""
    return model.model_json_schema(ref_template=f"#/components/schemas/{{model}}{INPUT_SUFFIX}")


def json_body(model: type[BaseModel], example: Mapping[str, Any]) -> Json:
    """The `openapi_extra` of a route that reads a JSON object."""
    content = {"application/json": {"schema": input_schema(model), "example": example}}
    return {"requestBody": {"required": True, "content": content}}


def table_body(model: type[Options], example: Mapping[str, Any], data: Any = examples.TABLE) -> Json:
    """The `openapi_extra` of a route that takes options and a table in all the ways that `read_request` does."""
    example = {"data": data, **example}
    schema = input_schema(model)
    texts = _text_options(model, schema)
    schema["properties"]["data"] = _JSON_TABLE
    # The explorer fills a field that has no example with the word "string", and sends that.
    fields = {name: {**field, "example": _as_text(example.get(name, ""))} for name, field in texts.items()}
    file = {**FILE, "description": "The table, in any format.", "example": examples.TABLE_CSV}
    required = schema.get("required", [])
    form = {
        "type": "object",
        "required": required,
        "properties": {"data": file} | {name: fields[name] for name in required} | fields,
    }
    content = {
        "application/json": {"schema": schema, "example": example},
        "multipart/form-data": {"schema": form},
        **{media_type: {"schema": FILE} for format, media_type in MEDIA_TYPES.items() if format != "json"},
        "application/octet-stream": {"schema": FILE},
    }
    # As one parameter, or two dozen boxes would come before the body in the explorer.
    query = {
        "name": "options",
        "in": "query",
        "description": "For a body that is a bare table, such as `text/csv`: each option as a query parameter.",
        "style": "form",
        "explode": True,
        "schema": {"type": "object", "properties": texts, "default": {}},
    }
    return {"parameters": [query], "requestBody": {"required": True, "content": content}}


def _text_options(model: type[Options], schema: Json) -> dict[str, Json]:
    """Each option as a form field or query parameter, with those for reading awkward files last."""
    types, fields = option_types(model), {}
    for name, field in sorted(schema["properties"].items(), key=lambda option: option[0] in ReadOptions.model_fields):
        hint = " Write an object or a list as JSON." if types[name] & {"object", "array"} else ""
        fields[name] = {"type": "string", "description": (field.get("description", "") + hint).strip()}
    return fields


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def complete(app: FastAPI) -> Json:
    """FastAPI's document, with shared schemas in one place, and each operation's problems and key."""
    document = FastAPI.openapi(app)
    components = document.setdefault("components", {})
    if "securitySchemes" in components:
        return document
    schemas = components.setdefault("schemas", {})
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}", mode="serialization")
    schemas |= problem.pop("$defs") | {"Problem": problem}
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    for path, method, operation in operations_of(document):
        for content in operation.get("requestBody", {}).get("content", {}).values():
            definitions = content.get("schema", {}).pop("$defs", {})
            schemas |= {name + INPUT_SUFFIX: schema for name, schema in definitions.items()}
        _describe_failures(path, operation)
        if scope := scope_needed(method.upper(), path):
            operation["security"] = [{"key": []}]
            note = f"Where keys are in use, this needs the scope `{scope}`."
            operation["description"] = f"{operation.get('description', '')}\n\n{note}".strip()
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return document


def operations_of(document: Json) -> Iterator[tuple[str, str, Json]]:
    for path, item in document["paths"].items():
        for method, operation in item.items():
            yield path, method, operation


def _describe_failures(path: str, operation: Json) -> None:
    if speaks_inference_protocol(path):
        error = {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}
        content: Json = {"application/json": {"schema": error}}
    else:
        content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    operation["responses"].pop("422", None)
    operation["responses"] |= {
        "4XX": {"description": "The request was refused. The answer says why, and what to do.", "content": content},
        "503": {"description": "The database is not available. Try again after `Retry-After`.", "content": content},
    }
