from monitor.record.outlines import outlines_in
from monitor.record.snapshot import reading
from tests.fakes.fruit import bunch_of, configure, store_views
from tests.fakes.rigs import stored_photos


def test_reading_outlines_takes_work_in_step_with_their_number(store):
    counts = {"few": 8, "many": 32}
    for camera, count in counts.items():
        store_views(store, {0: bunch_of(count, count).view(0)}, camera)
    configure(store, list(counts))
    steps = dict.fromkeys(counts, 0)
    for photo in stored_photos(store):

        def count_step(camera=photo.camera):
            steps[camera] += 1

        with reading(store) as snapshot:
            database = snapshot.session.connection().connection.driver_connection
            outlines_in(snapshot, photo.camera, [photo.id])  # so that the settings are read already
            database.set_progress_handler(count_step, 1)
            outlines = outlines_in(snapshot, photo.camera, [photo.id])
            database.set_progress_handler(None, 1)
        assert len(outlines.position) == counts[photo.camera]
    assert steps["many"] < 4.5 * steps["few"]
