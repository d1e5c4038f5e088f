"""The yardstick: bare blocking unary gRPC calls to four idle Python servers in turn."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from nanaref_sdk.v1 import bot_pb2 as pb
from nanaref_sdk.v1 import bot_pb2_grpc as rpc


class Idle(rpc.BotServiceServicer):
    def Hello(self, request, context):
        return pb.HelloResponse(protocol_version=1)


def calls_per_second(seconds=4.0):
    with tempfile.TemporaryDirectory() as folder:
        addresses = [f"unix:{folder}/{number}" for number in range(4)]
        servers = [subprocess.Popen([sys.executable, __file__, address]) for address in addresses]
        try:
            channels = [grpc.insecure_channel(address) for address in addresses]
            stubs = [rpc.BotServiceStub(channel) for channel in channels]
            request = pb.HelloRequest(protocol_version=1)
            for stub in stubs * 50:
                stub.Hello(request, wait_for_ready=True, timeout=30)
            calls, started = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - started) < seconds:
                stubs[calls % 4].Hello(request)
                calls += 1
            for channel in channels:
                channel.close()
            return calls / elapsed
        finally:
            for server in servers:
                server.kill()
                server.wait()


if __name__ == "__main__" and len(sys.argv) > 1:
    server = grpc.server(ThreadPoolExecutor(1))
    rpc.add_BotServiceServicer_to_server(Idle(), server)
    server.add_insecure_port(sys.argv[1])
    server.start()
    server.wait_for_termination()
elif __name__ == "__main__":
    print(f"{calls_per_second():,.0f} calls a second")
