import http.server
import os
import threading

import av
import numpy as np
import pytest
import soundfile
import soxr

import lava_fvc
from lava_fvc import Recording, Selection
from lava_fvc.errors import AudioError
from lava_fvc.speech.samples import load_samples
from tests.audio.making import similarity, speech_of
from tests.conftest import OTHER, RATE, SAME, SHARED, needs_shared, samples

FORMATS = SHARED / "formats"


CONTAINERS = [
    ("wav", "pcm_s24le", 48000),
    ("wav", "pcm_u8", 11025),
    ("flac", "flac", 44100),
    ("mp3", "libmp3lame", 22050),
    ("ogg", "libopus", 48000),
    ("mp4", "aac", 32000),
    ("webm", "libopus", 48000),
    ("aiff", "pcm_s16be", 16000),
    ("w64", "pcm_f32le", 96000),
    ("au", "pcm_mulaw", 8000),
    ("caf", "pcm_s16le", 16000),
    ("asf", "wmav2", 16000),
]


def encode(path, container, codec, rate_hz, tracks=(SAME,)):
    with av.open(str(path), "w", container) as output:
        streams = [output.add_stream(codec, rate_hz, layout="mono", bit_rate=48000) for _ in tracks]
        for stream, track in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(soxr.resample(samples(track), RATE, rate_hz)[None], "flt", "mono")
            frame.rate = rate_hz
            frame.pts = 0
            output.mux(stream.encode(frame) + stream.encode(None))
    return path


@pytest.mark.parametrize("form", CONTAINERS, ids=str)
def test_any_container_is_read_by_content_and_refused_when_cut(tmp_path, form):
    path = encode(tmp_path / "http: exhibit %d é.txt", *form)
    whole = speech_of(path)
    assert whole.source.duration_s == pytest.approx(len(samples(SAME)) / RATE, abs=0.2)
    assert whole.quality.net_speech_s == pytest.approx(speech_of(SAME).quality.net_speech_s, rel=0.08)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    with pytest.raises(AudioError, match=r"exhibit.*damaged"):
        speech_of(path)
    if form[0] != "mp4":  # Its index is at the end.
        assert "truncated" in speech_of(path, allow_damaged=True).source.damage


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "ALAW"])
def test_a_wav_file_gives_every_sample_and_loses_few_when_cut_inside_one(tmp_path, subtype):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.column_stack([samples(SAME)] * 2), RATE, subtype)
    written = soundfile.read(path, dtype="float32")[0][:, 0]
    assert np.array_equal(load_samples(Recording(path, channel=1), RATE), written)
    whole = path.read_bytes()
    header_bytes = whole.index(b"data") + 8
    frame_bytes = (len(whole) - header_bytes) // len(written)
    kept = 4 * 8192 - 200  # Just short of the end of a long packet.
    path.write_bytes(whole[: header_bytes + kept * frame_bytes + 1])
    read = load_samples(Recording(path, channel=1, allow_damaged=True), RATE)
    assert kept - 1024 <= len(read) <= kept
    assert np.array_equal(read, written[: len(read)])


@pytest.mark.parametrize("form", [("flac", "flac", 16000), ("ogg", "libopus", 48000)], ids=str)
def test_corruption_in_the_middle_is_refused(tmp_path, form):
    path = encode(tmp_path / "a", *form)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 200] = bytes(200)
    path.write_bytes(data)
    with pytest.raises(AudioError, match="damaged"):
        speech_of(path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.mkdir(), "folder"),
        (os.mkfifo, "pipe"),
        (lambda path: path.write_text("Not audio at all.\n" * 50), "not audio"),
        (lambda path: soundfile.write(path, np.zeros(80000), RATE), "silent"),
        (lambda path: soundfile.write(path, np.zeros(0), RATE), "silent"),
        (lambda path: soundfile.write(path, samples(SAME)[:24000], RATE), "too little speech"),
        (lambda path: soundfile.write(path, np.r_[samples(SAME), np.nan], RATE, "FLOAT"), "not finite"),
        (lambda path: soundfile.write(path, samples(SAME), 100), "rate"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, make, cause):
    make(tmp_path / "bad.wav")
    with pytest.raises(AudioError, match=rf"bad\.wav: .*{cause}"):
        speech_of(tmp_path / "bad.wav")


def test_over_a_day_is_refused_from_the_header(tmp_path):
    data = bytearray(SAME.read_bytes())
    data[22:26] = (25 * 3600 * RATE).to_bytes(4, "big")
    (tmp_path / "long.flac").write_bytes(data)
    with pytest.raises(AudioError, match="24 hours"):
        speech_of(tmp_path / "long.flac")


def test_playlists_and_urls_fetch_nothing(tmp_path, monkeypatch):
    requests = []

    class Counting(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Counting) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.mp3"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{url}\n#EXT-X-ENDLIST\n")
        (tmp_path / "b.flac").write_bytes(SAME.read_bytes())
        (tmp_path / "list").write_text(f"ffconcat version 1.0\nfile b.flac\nfile {tmp_path / 'b.flac'}\n")
        (tmp_path / "short").write_text("ffconcat version 1.0\nfile b.flac\n")
        monkeypatch.chdir(tmp_path)
        for source in (url, "a.m3u8", "list", "short"):
            with pytest.raises(AudioError):
                speech_of(source)
        server.shutdown()
    assert not requests


def test_tracks_are_chosen_like_channels(tmp_path):
    path = encode(tmp_path / "a", "matroska", "flac", RATE, (SAME, OTHER))
    with pytest.raises(AudioError, match="2 audio tracks"):
        speech_of(path)
    assert similarity(Recording(path, channel=2), OTHER) > 0.99


@needs_shared
@pytest.mark.parametrize("name", sorted(path.name for path in FORMATS.glob("voice*")))
def test_every_format_supports_the_same_speaker(name):
    result = lava_fvc.compare(FORMATS / "same-speaker.flac", FORMATS / name, profile="native")
    assert result.questioned.speech[0].source.duration_s == pytest.approx(12, abs=0.3)
    assert result.log10_lr > -0.48


@needs_shared
def test_the_other_shared_formats():
    def log10_lr(name, **options):
        return lava_fvc.compare(
            FORMATS / "same-speaker.flac", Recording(FORMATS / name, **options), profile="native"
        ).log10_lr

    assert log10_lr("other-speaker.flac") < 0
    assert log10_lr("two-party-call.wav", channel=1) > 0 > log10_lr("two-party-call.wav", channel=2)
    labels = ("interview.TextGrid", "interview-labels.txt", "interview.rttm")
    for speakers, sign in ((("suspect é", "Suspect e\u0301", "suspect"), 1), (("officer",) * 3, -1)):
        selections = map(Selection.from_file, (FORMATS / name for name in labels), speakers, strict=False)
        (only,) = {log10_lr("interview.opus", selection=selection) for selection in selections}
        assert only * sign > 0
    refused = {
        "two-party-call.wav": "channel",
        "silence.flac": "silent",
        "too-short.flac": "little",
        "truncated.flac": "trunc",
    }
    for name, cause in refused.items():
        with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
            log10_lr(name)
    for path in FORMATS.glob("ietf-*"):
        with av.open(str(path)) as container:
            rate_hz = container.streams.audio[0].rate
            length = sum(frame.samples for frame in container.decode(audio=0))
        assert len(load_samples(Recording(path, channel=1), rate_hz)) == length


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "kind", ["WAV PCM_U8", "WAV PCM_16", "WAV PCM_24", "WAV FLOAT", "WAV DOUBLE", "FLAC PCM_16", "FLAC PCM_24"]
)
def test_samples_are_those_that_libsndfile_reads(tmp_path, kind, channels):
    container, subtype = kind.split()
    noise = np.random.default_rng(0).uniform(-1, 1, (140_000, channels))
    soundfile.write(path := tmp_path / "noise", noise, RATE, subtype, format=container)
    expected = soundfile.read(path, dtype="float32", always_2d=True)[0][:, -1]
    assert np.array_equal(load_samples(Recording(path, channel=channels), RATE), expected)


def test_another_codec_under_a_header_for_plain_samples_is_still_found(tmp_path):
    soundfile.write(mp3 := tmp_path / "voice.mp3", samples(SAME), RATE)
    content = mp3.read_bytes()
    soundfile.write(wrapped := tmp_path / "voice.wav", np.frombuffer(content, np.int16, len(content) // 2), RATE)
    assert similarity(Recording(wrapped, allow_damaged=True), mp3) > 0.95
