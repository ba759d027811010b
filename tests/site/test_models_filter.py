from playwright.sync_api import expect


def test_the_filter_finds_a_model_by_its_usual_spelling(page, site, address):
    page.goto(f"{address}/book/models.html")
    box, status = (
        page.get_by_label("Filter by model type"),
        page.locator(".model-filter p"),
    )
    names = page.locator(":is(#the-table, #not-tested) td:first-child:visible")
    every_name = names.all_inner_texts()
    html = (site / "book" / "models.html").read_text("utf-8")
    assert len(every_name) > 200  # and each is there before any script runs
    assert all(f">{name}<" in html for name in every_name)

    box.fill("GPT-Neo")
    expect(names).to_have_text(["gpt_neo", "gpt_neox", "gpt_neox_japanese"])
    expect(status).to_have_text("3 tested, 0 not tested")
    box.fill("meta-llama/Llama-3.1-8B")
    expect(names).to_have_text(["llama"])
    box.fill("musicgen")
    expect(names).to_have_text(["musicgen", "musicgen_melody"])
    expect(status).to_have_text("0 tested, 2 not tested")

    page.set_viewport_size({"width": 390, "height": 740})
    box.fill("no such model")
    expect(names).to_have_count(0)
    expect(status).to_contain_text("model.config.model_type")
    box.fill("")
    expect(names).to_have_count(len(every_name))
    # On a phone, the style sheet puts each column's title in front of its cell.
    labels = (
        page.locator("#the-table tbody tr")
        .first.locator("td + td")
        .evaluate_all(
            "all => all.map(td => JSON.parse(getComputedStyle(td, '::before').content))"
        )
    )
    assert labels == page.locator("#the-table th + th").all_text_contents()
