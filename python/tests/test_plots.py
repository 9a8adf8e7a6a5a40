"""Pictures and explanations, against the command line's."""

import json
from html.parser import HTMLParser

import foretide
import pytest
from support import clicks, command, panel

NAME = '"></iframe><b>'


@pytest.fixture
def saved(tmp_path):
    foretide.fit(panel().replace({"s001": NAME}), 6, model="ridge").save(tmp_path / "model.foretide")
    return tmp_path / "model.foretide"


@pytest.mark.parametrize("extension", ["svg", "png", "html"])
def test_plots_equal_the_commands(saved, tmp_path, extension):
    ours, theirs, rows = tmp_path / f"ours.{extension}", tmp_path / f"theirs.{extension}", tmp_path / "rows.csv"
    foretide.load(saved).plot(["s000", "s002"]).save(ours)
    command("forecast", "--from", saved, "--plot", theirs, "--plot-series", "s000,s002")
    assert ours.read_bytes() == theirs.read_bytes()
    panel().to_csv(rows, index=False)
    foretide.plot_backtest(panel(), 6, windows=3, model="ridge", level=50).save(ours)
    command("backtest", rows, "-H", 6, "--windows", 3, "--model", "ridge", "--level", 50, "--plot", theirs)
    assert ours.read_bytes() == theirs.read_bytes()


def test_an_explanation_has_the_commands_facts(saved, tmp_path):
    explanation = foretide.explain(saved)
    assert explanation.facts == json.loads(command("explain", saved, "--json").stdout)
    assert command("explain", saved).stdout.startswith(repr(explanation))
    assert len(foretide.load(saved).explain(NAME).facts["series"]) == 1
    with pytest.raises(foretide.SettingsError, match=r"\.html"):
        explanation.save(tmp_path / "explanation.png")


def test_a_notebook_gets_a_picture_or_one_frame_in_which_names_stay_text(saved):
    class Tags(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)["srcdoc"]))

    model = foretide.load(saved)
    assert model.plot()._repr_svg_().startswith("<svg")
    for page in (model.plot().page, model.explain()):
        tags = []
        Tags().feed(page._repr_html_())
        assert tags == [("iframe", page.html())]


def test_a_learner_shows_its_cycles():
    learner = foretide.EventLearner("ordered", period="1d")
    learner.learn(clicks())
    assert [shape["period"] for shape in foretide.explain(learner).facts["shapes"]] == ["1d"]
    assert "ordered" in learner.plot().svg()
