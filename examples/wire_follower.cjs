// A follower written from docs/protocol.md alone: UCB1 on a table, with plain JavaScript numbers.
//
//   npm install zeromq @msgpack/msgpack
//   node wire_follower.cjs follower.ticket

const { randomBytes, randomInt } = require("node:crypto");
const { readFileSync } = require("node:fs");
const { decode, encode } = require("@msgpack/msgpack");
const { Dealer } = require("zeromq");

const BLOCK = 2 ** 36;
const ticket = JSON.parse(readFileSync(process.argv[2], "utf8"));
const { briefing, keys } = ticket;

function exit(complaint) {
  if (complaint) console.error(complaint);
  process.exit(complaint ? 1 : 0);
}

if (ticket.protocol !== 1) exit(`this is protocol version 1, not ${ticket.protocol}`);
if (briefing.above.length !== 1 || briefing.offers || briefing.max_delay || briefing.lossy) {
  exit("this example follows the leader alone, on a full table, with punctual feedback");
}

/** The bytes taken by an integer that has `limit` possible values. */
const widthOf = (limit) => (limit <= 2 ** 7 ? 1 : limit <= 2 ** 15 ? 2 : 4);
const replicas = [...Array(briefing.replicas).keys()];

function integers(bin, limit) {
  const [bytes, width] = [Buffer.from(bin), widthOf(limit)];
  return replicas.map((replica) => bytes.readIntLE(replica * width, width));
}

function scores(bin) {
  if (briefing.noise === "bernoulli" && !briefing.totals_only) return bin;
  const bytes = Buffer.from(bin);
  return replicas.map((replica) => bytes.readDoubleLE(8 * replica));
}

const rows = new Map(); // By replica and leader's action: each own action's plays and total score.

function row(replica, lead) {
  const key = `${replica} ${lead}`;
  const unplayed = () => ({ plays: 0, total: 0 });
  if (!rows.has(key)) rows.set(key, Array.from({ length: briefing.actions }, unplayed));
  return rows.get(key);
}

function learn([, , , , , , [leads], actions, score]) {
  const [own, earned] = [integers(actions, briefing.actions), scores(score)];
  integers(leads, briefing.above[0]).forEach((lead, replica) => {
    const cell = row(replica, lead)[own[replica]];
    cell.plays += 1;
    cell.total += earned[replica];
  });
}

function act([episode, , , [leads]]) {
  const width = widthOf(briefing.actions);
  const actions = Buffer.alloc(width * briefing.replicas);
  const bound = ({ plays, total }) =>
    plays ? total / plays + Math.sqrt((2 * Math.log(episode + 1)) / plays) : Infinity;
  integers(leads, briefing.above[0]).forEach((lead, replica) => {
    const bounds = row(replica, lead).map(bound);
    actions.writeIntLE(bounds.indexOf(Math.max(...bounds)), replica * width, width);
  });
  return actions;
}

const link = new Dealer({
  routingId: "agent",
  curvePublicKey: keys.public,
  curveSecretKey: keys.secret,
  curveServerKey: keys.peer,
  ipv6: ticket.address.includes("["),
  receiveTimeout: 500,
  sendHighWaterMark: 0, // Never wait, to send or to leave.
  linger: 0,
});
link.connect(ticket.address);

const token = randomBytes(8).toString("hex");
const block = randomInt(2 ** 17) * BLOCK;
let [session, applied, reply, finished] = [block, -1, null, false];

/** Return the next message, saying hello for as long as there is none. */
async function receive() {
  for (let seconds = 0.5; ; seconds += 0.5) {
    try {
      return decode((await link.receive())[0]);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
    if (finished && seconds >= Math.min(10, ticket.patience_s)) exit(); // The end was lost.
    if (seconds > ticket.patience_s) exit(`no word from the environment at ${ticket.address}`);
    await link.send(encode(["hello", 1, token, session]));
  }
}

async function serve() {
  await link.send(encode(["hello", 1, token, session]));
  for (;;) {
    const [name, number, ...fields] = await receive();
    const isNext = session > block && number === applied + 1;
    if (name === "end") exit(number ? "" : "the run ended early");
    else if (name === "refusal") exit(number);
    else if (name === "start" && session < fields[0] && fields[0] < block + BLOCK) {
      rows.clear(); // With no checkpoints, it learns afresh from here.
      [session, applied, finished] = [fields[0], number, false];
      reply = ["reply", number, session, null];
    } else if (name === "step" && isNext) {
      const [feedback, view] = fields;
      applied = number;
      if (feedback) learn(feedback);
      if (view) reply = ["reply", number, session, act(view)];
    } else if (name === "save" && isNext) {
      [applied, finished] = [number, fields[0] === briefing.episodes];
      reply = ["reply", number, session, null];
    }
    if (reply && reply[1] === number) await link.send(encode(reply));
  }
}

serve();
