#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <stdexcept>

#include "viz/graph/unicode.hpp"
#include "viz/report/pictures/cairo_painter.hpp"
#include "viz/report/pictures/sheet.hpp"
#include "viz/report/scene_files.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

constexpr double longest_png_side = 32000;  // Cairo's limit is just above
constexpr double most_png_pixels = 60e6;
constexpr double longest_pdf_side = 14400;  // readers refuse more
constexpr double points_per_pixel = 0.75;

using Surface = std::unique_ptr<cairo_surface_t, void (*)(cairo_surface_t*)>;

cairo_status_t append_bytes(void* bytes, const unsigned char* data, unsigned int length) {
  static_cast<std::string*>(bytes)->append(reinterpret_cast<const char*>(data), length);
  return CAIRO_STATUS_SUCCESS;
}

void require_success(cairo_status_t status) {
  if (status == CAIRO_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string("could not paint the picture: ") +
                           LOADED(cairo_status_to_string)(status));
}

std::string pdf_of(std::span<const graph::Scene> pages, graph::Theme theme) {
  std::string bytes;
  const Surface surface(LOADED(cairo_pdf_surface_create_for_stream)(append_bytes, &bytes, 1, 1),
                        LOADED(cairo_surface_destroy));
  // The clock would make every run's bytes differ.
  LOADED(cairo_pdf_surface_set_metadata)
  (surface.get(), CAIRO_PDF_METADATA_CREATE_DATE, "2000-01-01T00:00:00Z");
  LOADED(cairo_pdf_surface_set_metadata)(surface.get(), CAIRO_PDF_METADATA_CREATOR, "whygrad");
  LOADED(cairo_pdf_surface_set_metadata)
  (surface.get(), CAIRO_PDF_METADATA_TITLE, graph::printable(pages.front().title).c_str());
  for (const graph::Scene& page : pages) {
    const double scale =
        std::min(points_per_pixel, longest_pdf_side / std::max({page.width, page.height, 1.0}));
    LOADED(cairo_pdf_surface_set_size)
    (surface.get(), std::ceil(page.width * scale), std::ceil(page.height * scale));
    paint_scene(surface.get(), page, theme, scale);
    LOADED(cairo_surface_show_page)(surface.get());
  }
  LOADED(cairo_surface_finish)(surface.get());
  require_success(LOADED(cairo_surface_status)(surface.get()));
  return bytes;
}

}  // namespace

std::string to_png(const graph::Scene& scene, graph::Theme theme) {
  const double width = std::max(scene.width, 1.0);
  const double height = std::max(scene.height, 1.0);
  const double scale = std::min(
      {2.0, longest_png_side / std::max(width, height), std::sqrt(most_png_pixels / (width * height))});
  const auto pixels = [scale](double length) { return static_cast<int>(std::ceil(length * scale)); };
  const Surface surface(LOADED(cairo_image_surface_create)(CAIRO_FORMAT_RGB24, pixels(width), pixels(height)),
                        LOADED(cairo_surface_destroy));
  paint_scene(surface.get(), scene, theme, scale);
  std::string bytes;
  require_success(LOADED(cairo_surface_write_to_png_stream)(surface.get(), append_bytes, &bytes));
  return bytes;
}

std::string to_pdf(const graph::Scene& scene, graph::Theme theme) { return pdf_of({&scene, 1}, theme); }

std::string render_png(Examinations examinations, const Options& options) {
  return to_png(sheet(examinations), picture_theme(options));
}

std::string render_pdf(Examinations examinations, const Options& options) {
  return pdf_of(pages(examinations), picture_theme(options));
}

}  // namespace whygrad::report
