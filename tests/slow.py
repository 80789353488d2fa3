"""The tests that `make check` leaves to `make test`. A single test can also be marked with `pytest.mark.slow`."""

# A server, a browser, a real process or a trained model
SLOW_FIXTURES = {"mosquitto", "influxdb", "victoria", "browser", "started_in", "lit_daemon", "trained", "quick_demo"}
# Each has a test of about a minute, so they start first. Otherwise one worker would end long after the others.
LONGEST_FILES = ("test_year.py", "web/test_winter_page.py")
# These files and folders train, start programs, or play a rig through many days or many commands.
SLOW_PATHS = (
    "buds/test_evaluation.py",
    "buds/test_scanner.py",
    "cli/test_amend.py",
    "cli/test_demo.py",
    "cli/test_demo_winter.py",
    "cli/test_diary.py",
    "cli/test_import.py",
    "cli/test_sensors.py",
    "compatibility/",
    "daemon/",
    "drivers/test_gpio_after_exit.py",
    "drivers/test_new_driver.py",
    "drivers/test_rtsp.py",
    "fruit/",
    "irrigation/test_artefacts.py",
    "irrigation/test_dose.py",
    "irrigation/test_real_series.py",
    "measure/test_pipeline.py",
    "models/test_training.py",
    "publish/",
    "record/",
    "tracking/test_bunch_index.py",
    "tracking/test_change_of_model.py",
    "web/test_bud_counts.py",
    "web/test_folder_camera.py",
    "web/test_fruit.py",
    "web/test_server.py",
    "web/test_settings.py",
    "web/test_setup.py",
    "web/test_trial.py",
    "web/test_winter_page.py",
)
