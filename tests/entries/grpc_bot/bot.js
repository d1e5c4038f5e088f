// A gRPC bot that shares no code with the SDK. Its test puts bot.proto beside it.
"use strict";

const grpc = require("@grpc/grpc-js");
const protoLoader = require("@grpc/proto-loader");

function play(decision) {
  const biggest = decision.legalPlays.reduce((best, next) => (next.count > best.count ? next : best));
  return { play: biggest };
}

// decision.offered is what you beat or drew. Returns { keep: { position } } or { discard: {} }.
function place(decision) {
  const position = decision.hand.indexOf(decision.offered.value);
  return position >= 0 ? { keep: { position } } : { discard: {} };
}

// The rest is the protocol.

// Without `defaults`, a field that is 0 or empty would be undefined.
const definition = protoLoader.loadSync(`${__dirname}/bot.proto`, { defaults: true, enums: String });

function answer(decision) {
  try {
    return decision.offered ? place(decision) : play(decision);
  } catch (error) {
    return { error: String(error?.stack ?? error) }; // this forfeits one match, and shows you why
  }
}

function decide({ request }, reply) {
  const sliceEnd = performance.now() + request.timeSliceMicros / 1000;
  const answers = [];
  for (const decision of request.decisions) {
    answers.push(answer(decision) ?? { invalid: "returned nothing. Is a `return` missing?" });
    if (performance.now() >= sliceEnd) break; // the referee asks for the rest again
  }
  reply(null, { answers });
}

const server = new grpc.Server();
server.addService(definition["nanaref_sdk.v1.BotService"], {
  hello: (_call, reply) => reply(null, { protocolVersion: 1 }),
  decide,
});
server.bindAsync(process.env.NANAREF_ADDRESS, grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
});
