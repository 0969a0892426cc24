"""A pretend nvidia-smi behind the pretend host. The scenarios run the real one."""

from dataclasses import dataclass, field

from hostkit import Answer

A100 = "NVIDIA A100-SXM4-40GB"
# Each profile's id, how many fit, its starts and its size, as an A100 has them.
PROFILES = {
    "1g.5gb": (19, 7, "0,1,2,3,4,5,6", 1),
    "1g.5gb+me": (20, 1, "0,1,2,3,4,5,6", 1),
    "1g.10gb": (15, 4, "0,2,4,6", 2),
    "2g.10gb": (14, 3, "0,2,4", 2),
    "3g.20gb": (9, 2, "0,4", 4),
    "4g.20gb": (5, 1, "0", 4),
    "7g.40gb": (0, 1, "0", 8),
}
NOT_FOUND = Answer("Not Found", status=6)


@dataclass
class Card:
    minor: int
    name: str = A100
    is_mig: bool = False
    slices: list = field(default_factory=list)
    # More of its report.
    xml: str = ""
    needs_reboot: bool = False

    @property
    def uuid(self):
        return f"GPU-{self.minor}"


class Smi:
    """The first card is at 0000:1a:00, the second at 0000:1b:00, and so on."""

    def __init__(self, host, *cards):
        self.cards = list(cards)
        self._programs = host.programs
        host.programs.script("nvidia-smi", self._answer)
        for card in cards:
            host.write(f"/dev/nvidia{card.minor}")

    @property
    def changes(self):
        questions = (" -q -x", " -L", "-lgip", "-lgipp")
        return [call for call in self._programs.ran("nvidia-smi") if not call.endswith(questions)]

    def _answer(self, call):
        words = call.words
        if words[1] in ("-q", "-L"):
            return self._report() if words[1] == "-q" else self._listing()
        if "--gpu-reset" in words:
            return "All done."
        chosen = words[words.index("-i") + 1]
        card = (
            self.cards[int(chosen)] if chosen.isdecimal() else next(c for c in self.cards if c.uuid == chosen)
        )
        if card.name != A100 or (words[-1] in ("-dci", "-dgi") and not card.slices):
            return NOT_FOUND
        if "-mig" in words and not card.needs_reboot:
            card.is_mig = words[-1] == "1"
        elif "-cgi" in words:
            names = {str(profile[0]): name for name, profile in PROFILES.items()}
            card.slices = [names[each.partition(":")[0]] for each in words[-2].split(",")]
        elif "-dgi" in words:
            card.slices = []
        rows = {
            "-lgip": "|   0  MIG {0:12}  {1:>2}     0/{2}        4.75       No     14     0     0   |\n",
            "-lgipp": "GPU  0 Profile ID {1:>2} Placements: {{{3}}}:{4}\n",
        }
        return "".join(rows.get(words[-1], "").format(name, *profile) for name, profile in PROFILES.items())

    def _report(self):
        cards = "".join(
            f'<gpu id="00000000:{0x1A + index:02X}:00.0"><product_name>{card.name}</product_name>'
            f"<uuid>{card.uuid}</uuid><minor_number>{card.minor}</minor_number><mig_mode><current_mig>"
            f"{'Enabled' if card.is_mig else 'Disabled' if card.name == A100 else 'N/A'}"
            "</current_mig></mig_mode>"
            f"<fb_memory_usage><total>40960 MiB</total></fb_memory_usage>{card.xml}</gpu>"
            for index, card in enumerate(self.cards)
        )
        return f"<nvidia_smi_log><kmd_version>620.70.06</kmd_version>{cards}</nvidia_smi_log>"

    def _listing(self):
        return "".join(
            f"GPU {index}: {card.name} (UUID: {card.uuid})\n"
            + "".join(
                f"  MIG {name}     Device  {n}: (UUID: MIG-{card.minor}-{n})\n"
                for n, name in enumerate(card.slices)
            )
            for index, card in enumerate(self.cards)
        )
