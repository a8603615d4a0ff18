// The job of words.py, in the JavaScript that Duktape knows.
var requests = [], sizes = {};
for (var i = 0; i < SIZE; i++) {
	var line = ["GET /item/" + (i * 7919 % 503), 200 + i % 3 * 100, i * 31 % 4096].join(" ");
	var found = /^GET (\S+) (\d+) (\d+)$/.exec(line);
	requests.push({ path: found[1], status: Number(found[2]), size: parseInt(found[3]) });
}
JSON.parse(JSON.stringify(requests)).forEach(function (request) {
	var path = request.path.toUpperCase();
	sizes[path] = (sizes[path] || 0) + request.size;
});
Object.keys(sizes).slice(0, 5).map(function (path) { return sizes[path]; }).join();
