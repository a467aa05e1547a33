from concurrent.futures import ThreadPoolExecutor

from kombu import Connection


def test_no_message_is_lost_with_zero_polling_interval(tmp_path):
    directories = {"data_folder_in": "messages", "data_folder_out": "messages", "control_folder": "control"}
    options = {option: str(tmp_path / name) for option, name in directories.items()} | {"polling_interval": 0}

    def connect():
        return Connection(transport="roomwave.backends.broker:Transport", transport_options=options)

    def send():
        with connect() as connection, connection.SimpleQueue("tasks") as queue:
            for index in range(300):
                queue.put(index)

    with connect() as connection, connection.SimpleQueue("tasks", no_ack=True) as queue, ThreadPoolExecutor() as pool:
        pool.submit(send)
        assert sorted(queue.get(timeout=60).payload for _ in range(300)) == list(range(300))
