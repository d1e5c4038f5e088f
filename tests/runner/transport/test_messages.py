from nanaref.runner.transport.messages import fitting


def test_a_batch_stays_well_under_the_message_limit_of_grpc():
    assert (fitting([1000] * 400), fitting([30_000] * 400), fitting([3 << 20])) == (400, 69, 1)
