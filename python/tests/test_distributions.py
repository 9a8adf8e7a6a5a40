import foretide
import pytest


def test_several_models_give_their_quantiles_in_one_table():
    table = foretide.forecast(foretide.example(), 3, model=["ridge", "naive"], quantiles=0.9, quiet=True)
    assert list(table.columns[2:]) == ["ridge", "ridge-q-90", "naive", "naive-q-90"]


def test_cumulative_means_are_sums_of_means_and_paths_have_their_own_rows():
    model = foretide.fit(foretide.example(), 4, model="ridge", quiet=True)
    sums = model.forecast(point="mean").groupby("airport").ridge.cumsum()
    assert list(model.forecast(point="mean", cumulative=True).ridge) == pytest.approx(list(sums))
    assert model.forecast(paths=5).groupby("path").size().to_dict() == dict.fromkeys(range(1, 6), 12)


def test_a_cumulative_backtest_sums_the_true_values_too():
    plain, summed = (
        foretide.backtest(foretide.example(), 4, model="naive", cumulative=flag, quiet=True) for flag in (False, True)
    )
    assert list(summed.temperature) == pytest.approx(list(plain.groupby("airport").temperature.cumsum()))


def test_an_error_has_its_place_as_fields(tmp_path):
    (path := tmp_path / "rows.csv").write_text("ds,y\n1,5\n2,lots\n3,7\n")
    with pytest.raises(foretide.DataError) as raised:
        foretide.forecast(path)
    assert (raised.value.row, raised.value.column, raised.value.settings) == (3, "y", ("missing",))
