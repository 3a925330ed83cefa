"""The messages of the Open Inference Protocol (v2) over REST."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from oddsmith.schemas import Answer, omitted

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
Count = Annotated[int, Field(ge=0, lt=2**63)]


class Message(BaseModel):
    """Clients add members of their own, which are ignored."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class InputParameters(Message):
    binary_data_size: Count | None = None
    """The bytes of this tensor after the JSON, in place of `data`."""


class RequestInput(Message):
    name: str
    """A column's name; or any name, for one matrix of all the columns in the order of the model's metadata."""
    shape: list[Count] = Field(min_length=1, max_length=2, fail_fast=True)
    datatype: Datatype
    parameters: InputParameters | None = None
    data: SkipValidation[list[Any] | None] = None
    """Row by row, flat or nested. A null is a missing cell."""


class OutputParameters(Message):
    binary_data: bool | None = None


class RequestOutput(Message):
    name: str
    parameters: OutputParameters | None = None


class RequestParameters(Message):
    binary_data_output: bool = False
    unknown: Literal["average", "refuse"] = "average"
    """As in /predict."""


class InferenceRequest(Message):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: list[RequestInput] = Field(fail_fast=True)  # a list of all faults could be a thousand times the body
    outputs: list[RequestOutput] | None = Field(None, max_length=16, fail_fast=True)
    """`predict` and `predict_proba`. By default, both."""


class TensorMetadata(Answer):
    name: str
    datatype: Datatype
    shape: list[int]


class ResponseOutput(TensorMetadata):
    parameters: dict[str, str | int] = omitted({})
    data: list[bool | int | float | str] | None = omitted()
    """Flat, row by row. Absent when the tensor follows the JSON as bytes."""


class InferenceResponse(Answer):
    model_name: str
    model_version: str
    id: str
    parameters: dict[str, int] = omitted({})
    """`imputed_cells` and `unseen_levels`, where there were any."""
    outputs: list[ResponseOutput]


class ModelMetadata(Answer):
    name: str
    versions: list[str]
    """The version that the path leads to."""
    platform: str = "oddsmith"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: dict[str, str]
    """`classes` is a JSON list that names the columns of `predict_proba`."""


class ServerMetadata(Answer):
    name: str = "oddsmith"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class Live(Answer):
    live: bool = True


class ServerReady(Live):
    ready: bool = True


class ModelReady(Answer):
    name: str
    ready: bool = True
