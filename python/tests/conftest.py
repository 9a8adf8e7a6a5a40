"""Ray and Spark with two workers each. They keep to this machine's loopback address, and report to nobody."""

import sys
import warnings

import foretide
import pytest


@pytest.fixture(autouse=True)
def no_unexpected_notes():
    with warnings.catch_warnings():
        warnings.simplefilter("error", foretide.ForetideWarning)
        yield


@pytest.fixture(scope="module")
def ray_data(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # Without this file, Ray asks the clouds' metadata services where it runs, even with its reporting off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # On Linux too, this keeps Ray to loopback. It is read on import.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # Its workers would otherwise starve on a busy machine.
        patch.setenv("RAY_worker_niceness", "0")
        patch.setenv("RAY_DATA_DISABLE_PROGRESS_BARS", "1")
        assert "ray" not in sys.modules
        import ray

        ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=1 << 29, log_to_driver=False)
        yield ray.data
        ray.shutdown()


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        from pyspark.sql import SparkSession

        settings = {
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.sql.shuffle.partitions": 2,
            "spark.sql.session.timeZone": "Europe/Berlin",
            # So short a session never repays the optimising compiler.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        }
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield session
        session.stop()
