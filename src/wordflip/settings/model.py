"""Victim connection and execution settings."""

from typing import Any, Literal

from pydantic import field_validator

from wordflip.settings.group import Group, Pairs, Strings, setting

MODEL_SPEC_FORMATS = (
    "py:FILE.py:FUNCTION, sklearn:FILE, hf:NAME_OR_DIR, onnx:DIR, llm:NAME_OR_DIR, openai:MODEL "
    "or an http(s):// URL"
)


class EndpointSettings(Group):
    heading = "For a URL"

    field: Strings = setting((), "NAME", "The JSON key of the text, if not text. Twice for a pair.")
    service: Literal["huggingface", "mlflow"] | None = setting(
        None, "NAME", "A ready --body and --answer: huggingface or mlflow."
    )


class AnswerSettings(Group):
    heading = "For a URL, openai: or llm:"

    answer: str | None = setting(
        None, "PATH", "The label's path in a JSON response or completion, such as result.0.name."
    )


class RemoteSettings(Group):
    heading = "For a URL or openai:"

    body: Any = setting(
        None,
        "JSON",
        'The request, with "{text}" for the text, or a file that holds it. For openai:, more '
        "fields to send. ${NAME} is an environment variable.",
    )
    key_env: str | None = setting(None, "VARIABLE", "The environment variable of a bearer key.")
    header: Pairs = setting(
        {}, "NAME=VARIABLE", "A header, and the environment variable that holds its value."
    )
    concurrency: int = setting(8, "N", "Maximum requests in flight.", ge=1, le=1024)
    rate: float | None = setting(None, "N", "Maximum requests a second, retries included.", gt=0)
    retries: int | None = setting(
        None, "N", "Retries of a failed request. 8, and more while a service starts.", ge=0, le=100
    )


class ChatSettings(Group):
    heading = "For openai:"

    base_url: str | None = setting(None, "URL", "The server of an openai: model, if not OpenAI's.")


class PromptSettings(Group):
    heading = "For openai: or llm:"

    prompt: str | None = setting(None, "TEXT", "A prompt with {text}, or a file that holds one.")
    system: str | None = setting(None, "TEXT", "A system message to go before the prompt.")
    max_tokens: int | None = setting(None, "N", "Maximum tokens per completion.", ge=1)


class AdapterSettings(Group):
    heading = "For llm:"

    adapter: str | None = setting(None, "NAME_OR_DIR", "A LoRA adapter for an llm: model.")


class RuntimeSettings(Group):
    heading = "For any model"

    classes: Strings = setting(
        (), "A,B", "Every label that the model may give, if the data does not show them all."
    )
    multi_label: bool = setting(
        False, "", "The model gives label sets. Needed only if neither it nor the data shows that."
    )
    batch_size: int | None = setting(None, "N", "Maximum texts in one call to the model.", ge=1)
    timeout: float | None = setting(
        None, "SECONDS", "The limit for one request or call. 30 for a service.", gt=0, le=86_400
    )
    device: str | None = setting(None, "NAME", "cpu, cuda or mps. A CUDA GPU if there is one.")
    workers: int | None = setting(
        None, "N", "Run this many copies of a local model, each in a process.", ge=1, le=1024
    )
    ray: str | None = setting(None, "ADDRESS", "Run the copies on this Ray cluster.")

    @field_validator("classes")
    @classmethod
    def _split_classes(cls, values: tuple[str, ...]) -> tuple[str, ...]:
        """One value is a comma-separated list; repeated values may contain commas."""
        names = values[0].split(",") if len(values) == 1 else values
        return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


class ModelSettings(
    AdapterSettings,
    PromptSettings,
    ChatSettings,
    RemoteSettings,
    AnswerSettings,
    EndpointSettings,
    RuntimeSettings,
):
    """The settings of `load_victim`."""
