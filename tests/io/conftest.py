import pytest


@pytest.fixture
def saved(tmp_path):
    """Write a file whose lines are joined by slashes."""

    def save(text, name="study.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("/", "\n") + "\n", encoding="utf-8")
        return path

    return save


@pytest.fixture(scope="session")
def trials():
    """Spell out judgments: each one's items in answer order, joined by slashes."""

    def spell(judgments):
        kinds = [0] * len(judgments) if judgments.kinds is None else judgments.kinds
        return "/".join(
            " ".join(judgments.items[item] for item in row[: judgments.tasks[kind].size])
            for row, kind in zip(judgments.indices, kinds, strict=True)
        )

    return spell
